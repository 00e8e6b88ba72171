"""What every layer shares: the model, the state, time, random streams, errors and file reading."""
