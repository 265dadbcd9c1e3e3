// The functions that an Expr can call, each as op_NAME. NaN passes through all of them, as ONNX specifies.
#pragma once
#include "storage.cl"

// INTEGER is int, long or ulong where a formula computes in integers.
#ifdef INTEGER
typedef INTEGER value;
typedef PASTE(INTEGER, 4) value4;
typedef UNSIGNED wrapping;
#define to_value4 PASTE(PASTE(convert_, INTEGER), 4)
typedef value whole;
#else
typedef float value;
typedef float4 value4;
typedef uint wrapping;
#define to_value4 convert_float4
typedef int whole;
#endif

#define UNARY(name, body) INLINE value op_##name(value x) { return body; }
#define BINARY(name, body) INLINE value op_##name(value x, value a) { return body; }
#define TERNARY(name, body) INLINE value op_##name(value x, value a, value b) { return body; }

// The least value divided by it would overflow.
INLINE bool is_minus_one(whole a) {
    return a < 0 && a + 1 == 0;
}

// The remainder with the divisor's sign.
INLINE whole floored_remainder(whole x, whole a) {
    const whole r = a == 0 || is_minus_one(a) ? 0 : x % a;
    return r != 0 && (r < 0) != (a < 0) ? r + a : r;
}

BINARY(max, x > a || x != x ? x : a)
BINARY(min, x < a || x != x ? x : a)
BINARY(equal, x == a)
BINARY(greater, x > a)
BINARY(greaterorequal, x >= a)
BINARY(less, x < a)
BINARY(lessorequal, x <= a)
BINARY(not_equal, x != a)
BINARY(and, (whole)x & (whole)a)
BINARY(or, (whole)x | (whole)a)
BINARY(xor, (whole)x ^ (whole)a)
UNARY(complement, ~(whole)x)
BINARY(shift_left, (wrapping)(whole)a < 8 * sizeof(wrapping) ? (whole)((wrapping)(whole)x << (whole)a) : 0)
BINARY(shift_right, (wrapping)(whole)a < 8 * sizeof(wrapping) ? (whole)x >> (whole)a : -(whole)(x < 0))
TERNARY(where, x != 0 ? a : b)
TERNARY(clip, x < a ? a : x > b ? b : x)

#ifdef INTEGER

INLINE value integer_power(value base, value exponent) {
    if (exponent < 0)
        return base == 1 ? 1 : is_minus_one(base) ? 1 - 2 * (exponent & 1) : 0;
    wrapping result = 1;
    for (wrapping square = base; exponent != 0; exponent >>= 1, square *= square)
        result *= exponent & 1 ? square : 1;
    return result;
}

// Unsigned arithmetic, because overflow must wrap.
BINARY(add, (wrapping)x + (wrapping)a)
BINARY(sub, (wrapping)x - (wrapping)a)
BINARY(mul, (wrapping)x * (wrapping)a)
BINARY(div, a == 0 ? 0 : is_minus_one(a) ? op_sub(0, x) : x / a)
BINARY(fmod, a == 0 || is_minus_one(a) ? 0 : x % a)
BINARY(mod, floored_remainder(x, a))
BINARY(pow, integer_power(x, a))
UNARY(abs, abs(x))
UNARY(sign, (x > 0) - (x < 0))

#else

BINARY(add, x + a)
BINARY(sub, x - a)
BINARY(mul, x * a)
BINARY(div, x / a)
BINARY(fmod, fmod(x, a))
BINARY(mod, floored_remainder((int)x, (int)a))
BINARY(pow, a == 2.0f ? x * x : pow(x, a))

INLINE float op_floored_mod(float x, float a) {
    const float r = fmod(x, a);
    return r == 0.0f ? copysign(r, a) : (r < 0.0f) != (a < 0.0f) ? r + a : r;
}

// Identity, ReLU, leaky ReLU, PReLU and clip in one function, so that they share one program.
INLINE float op_rectify(float x, float slope, float low, float high) {
    return op_clip(x < 0.0f ? x * slope : x, low, high);
}

// Off by as much as rounding x once more would make exp(), and a fraction of its instructions.
INLINE float quick_exp(float x) {
    return exp2(x * M_LOG2E_F);
}

// For a divisor of at least 1. NVIDIA's native division is within two ulps, and its exact one branches.
INLINE float quick_ratio(float x, float divisor) {
#ifdef __NV_CL_C_VERSION
    return native_divide(x, divisor);
#else
    return x / divisor;
#endif
}

// Past 20 the ratio is 1 in FP32, and the exponential would overflow soon after.
INLINE float op_mish(float x) {
    const float e = quick_exp(x > 20.0f ? 20.0f : x);
    const float n = e * (e + 2.0f);
    return x * quick_ratio(n, n + 2.0f);
}

UNARY(abs, fabs(x))
UNARY(acos, acos(x))
UNARY(acosh, acosh(x))
UNARY(asin, asin(x))
UNARY(asinh, asinh(x))
UNARY(atan, atan(x))
UNARY(atanh, atanh(x))
UNARY(ceil, ceil(x))
UNARY(cos, cos(x))
UNARY(cosh, cosh(x))
UNARY(erf, erf(x))
UNARY(exp, exp(x))
UNARY(floor, floor(x))
UNARY(gelu, 0.5f * x * (1.0f + erf(x * M_SQRT1_2_F)))
UNARY(gelu_tanh, 0.5f * x * (1.0f + tanh(0.79788456f * x * (1.0f + 0.044715f * x * x))))
UNARY(hard_swish, x * op_clip(x * (1.0f / 6.0f) + 0.5f, 0.0f, 1.0f))
UNARY(is_nan, isnan(x))
UNARY(log, log(x))
UNARY(not, floor(1.0f - x))
UNARY(reciprocal, 1.0f / x)
UNARY(round, rint(x))
UNARY(sigmoid, quick_ratio(1.0f, 1.0f + quick_exp(-x)))
UNARY(sign, x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : x)
UNARY(sin, sin(x))
UNARY(sinh, sinh(x))
UNARY(softplus, (x > 0.0f ? x : 0.0f) + log1p(exp(-fabs(x))))
UNARY(softsign, x / (1.0f + fabs(x)))
UNARY(sqrt, sqrt(x))
UNARY(swish, x * op_sigmoid(x))
UNARY(tan, tan(x))
UNARY(tanh, tanh(x))
UNARY(to_bool, x != 0.0f)
UNARY(truncate, trunc(x))

INLINE float op_to_half(float x) {
    ushort stored;
    vstore_half_rte(x, 0, (private half*)&stored);
    return vload_half(0, (private half*)&stored);
}

// The nearest number with `digits` bits behind the point, and no exponent under `least`. Ties round to even.
INLINE float op_narrow(float x, float digits, float least) {
    const int unit = max(ilogb(x), (int)least) - (int)digits;
    return isfinite(x) && x != 0.0f ? ldexp(rint(ldexp(x, -unit)), unit) : x;
}

// The bytes of E4M3 numbers. A bias of 7 is that of the form with a negative zero, and 8 that of FNUZ.
INLINE float op_from_e4m3(float byte, float bias) {
    const int code = (int)byte & 127;
    const float size = code < 8 ? ldexp((float)code, -2 - (int)bias) : ldexp(8.0f + (code & 7), (code >> 3) - 3 - (int)bias);
    return (bias == 7.0f ? code == 127 : byte == 128.0f) ? NAN : byte < 128.0f ? size : -size;
}

// For a number that the format holds.
INLINE float op_to_e4m3(float x, float bias) {
    if (x != x)
        return bias == 7.0f ? 127.0f : 128.0f;
    const int exponent = max(ilogb(x), 1 - (int)bias);
    const bool isNegative = bias == 7.0f ? signbit(x) : x < 0.0f;
    return ldexp(fabs(x), 3 - exponent) + 8.0f * (exponent + bias - 1.0f) + (isNegative ? 128.0f : 0.0f);
}

// The nearest TF32 number, and what that leaves. Their sum is x, also where rounding would overflow.
UNARY(tf32_high, x != x ? x : as_float((as_uint(x) + (fabs(x) < 0x1p127f ? 0x1000u : 0)) & 0xffffe000u))
UNARY(tf32_low, isfinite(x) ? x - op_tf32_high(x) : 0.0f)
BINARY(celu, x > 0.0f ? x : a * expm1(x / a))
BINARY(elu, x > 0.0f ? x : a * expm1(x))
BINARY(threshold, x > a ? x : 0.0f)
TERNARY(hard_sigmoid, op_clip(a * x + b, 0.0f, 1.0f))
TERNARY(selu, b * op_elu(x, a))
TERNARY(shrink, x > b ? x - a : x < -b ? x + a : 0.0f)

// Int8 values travel as floats, which hold them exactly. Ties round to even.
UNARY(to_int8, fmin(fmax(rint(x), -128.0f), 127.0f))
BINARY(requantize, op_to_int8(rint(x) + a))
TERNARY(quantize, op_to_int8(rint(x / a) + b))
TERNARY(dequantize, (x - b) * a)
// Uint8 steps become int8 ones with a zero point that is less by 128.
UNARY(to_signed, x - 128.0f)
UNARY(to_unsigned, x + 128.0f)

// No compiler can contract these products into the sum, so it rounds alike fused or not, in either order.
INLINE float op_add_int8(float x, float y, float x_scale, float y_scale, float offset) {
    return op_to_int8(fma(x, x_scale, 0.0f) + fma(y, y_scale, 0.0f) + offset);
}

INLINE float op_lookup(float x, global const char* table) {
    return table[(int)x + 128];
}

#endif
