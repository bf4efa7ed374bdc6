#pragma once

// The most common algorithms, where CCCL has none.

#if __cplusplus >= 201402L
#define __KILN_CONSTEXPR constexpr
#else
#define __KILN_CONSTEXPR
#endif

namespace __kiln {
struct __by_less {
  template <class _X, class _Y>
  __device__ constexpr bool operator()(const _X& __x, const _Y& __y) const { return __x < __y; }
};
}

namespace std {
template <class _T, class _Less = __kiln::__by_less>
__device__ constexpr const _T& min(const _T& __a, const _T& __b, _Less __less = {}) {
  return __less(__b, __a) ? __b : __a;
}

template <class _T, class _Less = __kiln::__by_less>
__device__ constexpr const _T& max(const _T& __a, const _T& __b, _Less __less = {}) {
  return __less(__a, __b) ? __b : __a;
}

template <class _T, class _Less = __kiln::__by_less>
__device__ __KILN_CONSTEXPR _T min(initializer_list<_T> __all, _Less __less = {}) {
  const _T* __best = __all.begin();
  for (const _T& __x : __all) __best = &std::min(*__best, __x, __less);
  return *__best;
}

template <class _T, class _Less = __kiln::__by_less>
__device__ __KILN_CONSTEXPR _T max(initializer_list<_T> __all, _Less __less = {}) {
  const _T* __best = __all.begin();
  for (const _T& __x : __all) __best = &std::max(*__best, __x, __less);
  return *__best;
}

template <class _T, class _Less = __kiln::__by_less>
__device__ constexpr const _T& clamp(const _T& __x, const _T& __low, const _T& __high,
                                     _Less __less = {}) {
  return __less(__x, __low) ? __low : __less(__high, __x) ? __high : __x;
}

template <class _In, class _Out>
__device__ __KILN_CONSTEXPR _Out copy(_In __first, _In __last, _Out __out) {
  for (; __first != __last; ++__first, (void)++__out) *__out = *__first;
  return __out;
}

template <class _Out, class _T>
__device__ __KILN_CONSTEXPR void fill(_Out __first, _Out __last, const _T& __value) {
  for (; __first != __last; ++__first) *__first = __value;
}

template <class _It, class _T, class _Less = __kiln::__by_less>
__device__ __KILN_CONSTEXPR _It lower_bound(_It __first, _It __last, const _T& __value,
                                            _Less __less = {}) {
  while (__first != __last) {
    _It __middle = __first + (__last - __first) / 2;
    if (__less(*__middle, __value)) __first = ++__middle; else __last = __middle;
  }
  return __first;
}

template <class _It, class _T, class _Less = __kiln::__by_less>
__device__ __KILN_CONSTEXPR _It upper_bound(_It __first, _It __last, const _T& __value,
                                            _Less __less = {}) {
  while (__first != __last) {
    _It __middle = __first + (__last - __first) / 2;
    if (__less(__value, *__middle)) __last = __middle; else __first = ++__middle;
  }
  return __first;
}
}

#undef __KILN_CONSTEXPR
