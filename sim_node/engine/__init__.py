"""The map, the bodies and their motion together: what plug-ins stand on."""
