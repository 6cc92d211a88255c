package kernel

import "github.com/arrayfs/arrayfs/internal/data/dtype"

// Floating returns NumPy's result_type(float32, t). It reports false unless t is a number.
func Floating(t dtype.Type) (dtype.Type, bool) {
	switch {
	case t.Kind == dtype.Complex, t.Kind == dtype.Float && t.Size >= 4:
		return t, isNumber(t)
	case t.Size <= 2:
		return dtype.Float32, isNumber(t)
	}
	return dtype.Float64, isNumber(t)
}

// vectorDivide is a vector loop with a divisor, or nil.
var vectorDivide func(dst, src []byte, by float32)

// Divide returns the kernel that divides items of t, a result of Floating.
func Divide(t dtype.Type, by float64) Kernel {
	switch {
	case t.Equal(dtype.Complex64):
		return divideComplex(float32(by))
	case t.Equal(dtype.Complex128):
		return divideComplex(by)
	case t.Equal(dtype.Float64):
		return divide(by)
	case vectorDivide == nil:
		return divide(float32(by))
	}
	return divide(float32(by)).with(func(dst, src []byte) { vectorDivide(dst, src, float32(by)) })
}

func divide[F float](by F) Kernel {
	return typed(func(dst, src []F) {
		for i, v := range src {
			dst[i] = v / by
		}
	})
}

// divideComplex follows Smith's method with a divisor of by+0i, as NumPy does.
// That rounds twice, and an infinite half makes the other one NaN.
func divideComplex[F float](by F) Kernel {
	if by == 0 {
		return divide(F(0))
	}
	ratio, scale := 0/by, 1/by
	return each(func(v [2]F) [2]F {
		return [2]F{(v[0] + v[1]*ratio) * scale, (v[1] - v[0]*ratio) * scale}
	})
}
