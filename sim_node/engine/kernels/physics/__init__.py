"""Moving bodies: contacts, tyres, fins and crowds."""
