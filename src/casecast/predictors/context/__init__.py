"""The context model: a learned average of what followed several views of a case's history."""
