package scalar

// Function is a row in the table of functions and operators.
type Function struct {
	Name string
}
