// Package precise has functions of package math that almost always round
// correctly, as those of the C library under Postgres do. Go's own often miss the
// last digit. These work in pairs of floats, and leave special values to Go's.
package precise

import "math"

// pair is the sum of two floats, the second too small to change the first. The
// conversions to float64 below keep a compiler from fusing operations.
type pair struct{ hi, lo float64 }

var (
	one    = pair{hi: 1}
	ln2    = pair{math.Ln2, 2.3190468138462996e-17}
	halfPi = pair{math.Pi / 2, 6.123233995736766e-17}
)

// halfPiRest is what halfPi lacks.
const halfPiRest = -1.4973849048591698e-33

func sum(a, b float64) pair {
	s := a + b
	part := s - a
	return pair{s, (a - (s - part)) + (b - part)}
}

func product(a, b float64) pair {
	p := float64(a * b)
	return pair{p, math.FMA(a, b, -p)}
}

func (x pair) add(y pair) pair {
	s := sum(x.hi, y.hi)
	return sum(s.hi, s.lo+x.lo+y.lo)
}

func (x pair) mul(y pair) pair {
	p := product(x.hi, y.hi)
	return sum(p.hi, p.lo+float64(x.hi*y.lo)+float64(x.lo*y.hi))
}

func (x pair) times(y float64) pair { return x.mul(pair{hi: y}) }
func (x pair) neg() pair            { return pair{-x.hi, -x.lo} }

func (x pair) div(y pair) pair {
	q := x.hi / y.hi
	return sum(q, x.add(y.times(-q)).hi/y.hi)
}

// inverseFactorials has enough terms for a series in at most π/4 to give 75 bits.
var inverseFactorials = func() (terms [22]pair) {
	terms[0] = one
	for n := 1; n < len(terms); n++ {
		terms[n] = terms[n-1].div(pair{hi: float64(n)})
	}
	return terms
}()

// series sums the powers of x over the factorials of first, first + step and so on.
func series(x pair, first, step int) (total pair) {
	for n := len(inverseFactorials) - step + first; n >= 0; n -= step {
		total = total.mul(x).add(inverseFactorials[n])
	}
	return total
}

// Beyond this bound, e^x is no float but 0 or infinity.
const mostExponent = 750

// exp returns e^x as a pair near 1, and the power of 2 to multiply it by.
func exp(x pair) (pair, int) {
	twos := math.Round(x.hi / math.Ln2)
	return series(x.add(ln2.times(-twos)), 0, 1), int(twos)
}

// log corrects Go's logarithm by a step of Newton's method.
func log(x float64) pair {
	mantissa, twos := math.Frexp(x)
	if mantissa < math.Sqrt2/2 {
		mantissa, twos = 2*mantissa, twos-1
	}
	guess := math.Log(mantissa)
	miss := series(pair{hi: -guess}, 0, 1).times(mantissa).add(one.neg())
	return ln2.times(float64(twos)).add(miss.add(pair{hi: guess}))
}

func positive(x float64) bool { return x > 0 && x <= math.MaxFloat64 }

// Exp is math.Exp.
func Exp(x float64) float64 {
	if !(math.Abs(x) < mostExponent) {
		return math.Exp(x)
	}
	y, twos := exp(pair{hi: x})
	return math.Ldexp(y.hi, twos)
}

// Log is math.Log.
func Log(x float64) float64 {
	if !positive(x) {
		return math.Log(x)
	}
	return log(x).hi
}

// Log10 is math.Log10. It adds the logarithms of the mantissa and of the power of
// 2 apart, which gives the roundings of the C library.
func Log10(x float64) float64 {
	if !positive(x) {
		return math.Log10(x)
	}
	const log2 = math.Ln2 / math.Ln10
	const head = 0x1.34413509f6p-2 // few enough bits of log2 that its multiples are exact
	mantissa, twos := math.Frexp(x)
	if twos > 0 {
		mantissa, twos = 2*mantissa, twos-1
	}
	n := float64(twos)
	return float64(n*(log2-head)) + float64(Log(mantissa)*math.Log10E) + float64(n*head)
}

// Pow is math.Pow.
func Pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if y == 2 || !positive(math.Abs(x)) || !positive(math.Abs(rough)) || !(math.Abs(y) < 1e18) {
		return rough
	}
	result, twos := exp(log(math.Abs(x)).times(y))
	return math.Copysign(math.Ldexp(result.hi, twos), rough)
}

// reducible reports whether sincos is accurate for x.
func reducible(x float64) bool { return x != 0 && math.Abs(x) < 1e15 }

func sincos(x float64) (sin, cos pair) {
	quarters := math.Round(x / halfPi.hi)
	r := pair{hi: x}.add(product(-quarters, halfPi.hi)).add(product(-quarters, halfPi.lo)).add(pair{hi: -quarters * halfPiRest})
	square := r.mul(r).neg()
	sin, cos = series(square, 1, 2).mul(r), series(square, 0, 2)
	for range int64(quarters) & 3 {
		sin, cos = cos, sin.neg()
	}
	return sin, cos
}

// Sin is math.Sin.
func Sin(x float64) float64 {
	if !reducible(x) {
		return math.Sin(x)
	}
	sin, _ := sincos(x)
	return sin.hi
}

// Cos is math.Cos.
func Cos(x float64) float64 {
	if !reducible(x) {
		return math.Cos(x)
	}
	_, cos := sincos(x)
	return cos.hi
}

// Tan is math.Tan.
func Tan(x float64) float64 {
	if !reducible(x) {
		return math.Tan(x)
	}
	sin, cos := sincos(x)
	return sin.div(cos).hi
}

// angle corrects Go's angle of the point (x, y) by the tangent of what it misses.
func angle(y, x pair) float64 {
	guess := math.Atan2(y.hi, x.hi)
	if size := max(math.Abs(x.hi), math.Abs(y.hi)); !reducible(guess) || size > 1e300 || size < 1e-250 {
		return guess
	}
	sin, cos := sincos(guess)
	return guess + y.mul(cos).add(x.mul(sin).neg()).hi/x.mul(cos).add(y.mul(sin)).hi
}

// otherLeg returns the root of 1 - x².
func otherLeg(x float64) pair {
	square := sum(1, x).mul(sum(1, -x))
	root := math.Sqrt(square.hi)
	if !positive(root) {
		return pair{hi: root}
	}
	return sum(root, square.add(product(-root, root)).hi/(2*root))
}

// Atan2 is math.Atan2.
func Atan2(y, x float64) float64 { return angle(pair{hi: y}, pair{hi: x}) }

// Atan is math.Atan.
func Atan(x float64) float64 { return angle(pair{hi: x}, one) }

// Asin is math.Asin.
func Asin(x float64) float64 { return angle(pair{hi: x}, otherLeg(x)) }

// Acos is math.Acos.
func Acos(x float64) float64 { return angle(otherLeg(x), pair{hi: x}) }
