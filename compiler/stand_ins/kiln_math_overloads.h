#pragma once

// NVRTC's math functions take floats or doubles. C++ also takes integers and mixed types.

// Those whose arguments are all of one type.
#define __KILN_MATH_FUNCTIONS(X) \
  X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atan2) X(atanh) X(cbrt) \
  X(ceil) X(copysign) X(cos) X(cosh) X(erf) X(erfc) X(exp) X(exp2) \
  X(expm1) X(fabs) X(fdim) X(floor) X(fma) X(fmax) X(fmin) X(fmod) \
  X(hypot) X(ilogb) X(lgamma) X(llrint) X(llround) X(log) X(log10) X(log1p) \
  X(log2) X(logb) X(lrint) X(lround) X(nearbyint) X(nextafter) X(pow) X(remainder) \
  X(rint) X(round) X(sin) X(sinh) X(sqrt) X(tan) X(tanh) X(tgamma) \
  X(trunc)
#define __KILN_MATH_TESTS(X) X(isfinite) X(isinf) X(isnan) X(signbit)

namespace __kiln {
// A bit for each kind of argument in a list.
enum { __integer = 1, __float = 2, __double = 4, __other = 8 };
template <class> struct __kind { static const int value = __other; };
#define __KILN_KIND(Type, kind) template <> struct __kind<Type> { static const int value = kind; };
__KILN_KIND(float, __float) __KILN_KIND(double, __double)
__KILN_KIND(bool, __integer) __KILN_KIND(char, __integer)
__KILN_KIND(signed char, __integer) __KILN_KIND(unsigned char, __integer)
__KILN_KIND(short, __integer) __KILN_KIND(unsigned short, __integer)
__KILN_KIND(int, __integer) __KILN_KIND(unsigned, __integer)
__KILN_KIND(long, __integer) __KILN_KIND(unsigned long, __integer)
__KILN_KIND(long long, __integer) __KILN_KIND(unsigned long long, __integer)
#undef __KILN_KIND

template <class...> struct __kinds { static const int value = 0; };
template <class _T, class... _Rest> struct __kinds<_T, _Rest...> {
  static const int value = __kind<_T>::value | __kinds<_Rest...>::value;
};

// The type that such arguments are passed as. It is named `ambiguous` where NVRTC's own overloads
// leave a tie: for integers alone, and for floats together with doubles.
template <int _Kinds> struct __passed {};
template <> struct __passed<__float> { typedef float plain; };
template <> struct __passed<__double> { typedef double plain; };
template <> struct __passed<__float | __integer> { typedef double plain; };
template <> struct __passed<__double | __integer> { typedef double plain; };
template <> struct __passed<__integer> { typedef double ambiguous; };
template <> struct __passed<__float | __double> { typedef double ambiguous; };
template <> struct __passed<__float | __double | __integer> { typedef double ambiguous; };
}

// Each is variadic, and so gives way to any overload that takes the arguments as they are.
#define __KILN_CONVERTING(name, which)                                                           \
  template <class... _T, class _P = typename ::__kiln::__passed<::__kiln::__kinds<_T...>::value>::which> \
  __device__ auto name(_T... __x) -> decltype(::name(_P(__x)...)) { return ::name(_P(__x)...); }
#define __KILN_TESTING(name, which)                                                              \
  template <class... _T, class _P = typename ::__kiln::__passed<::__kiln::__kinds<_T...>::value>::which> \
  __device__ bool name(_T... __x) { return ::name(_P(__x)...); }

// Calls that NVRTC already takes keep their meaning, so only the ambiguous ones are added.
// The global namespace and std both name these, so `using namespace std` makes no second candidate.
#define __KILN_X(name) \
  namespace __kiln_math { __KILN_CONVERTING(name, ambiguous) } using __kiln_math::name;
__KILN_MATH_FUNCTIONS(__KILN_X)
#undef __KILN_X
#define __KILN_X(name) \
  namespace __kiln_math { __KILN_TESTING(name, ambiguous) } using __kiln_math::name;
__KILN_MATH_TESTS(__KILN_X)
#undef __KILN_X
