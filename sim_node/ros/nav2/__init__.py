"""Working with Nav2, and standing in for its NavigateToPose."""
