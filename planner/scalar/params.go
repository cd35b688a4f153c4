package scalar

// Params returns the names of the parameters' types. "unknown" is any type but
// an array, "any" is any type, and "element" is that of the function's array.
func (f *Function) Params() []string {
	names := make([]string, len(f.Args))
	for i, k := range f.Args {
		names[i] = paramName(k)
	}
	return names
}

// Variadic reports whether the last parameter may be repeated.
func (f *Function) Variadic() bool { return f.variadic }
