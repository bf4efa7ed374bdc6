// The ordinary uses of each stand-in. A test includes <stdint.h> or <cstdint>, and defines
// USE_stdint, and STD as nothing or as std.

// The optimiser removes the remark from the PTX if the condition holds.
#define EXPECT(...) \
  if (!(__VA_ARGS__)) asm volatile("// wrong on line %0" ::"n"(__LINE__))
#define CONSTANT(...) static_assert(__VA_ARGS__, #__VA_ARGS__)

template <class A, class B> struct Same { static const bool value = false; };
template <class A> struct Same<A, A> { static const bool value = true; };
#define HAS_TYPE(expression, ...) CONSTANT(Same<decltype(expression), __VA_ARGS__>::value)

extern "C" __global__ void k(int* i, float* f, double* d, char* text) {
#ifdef USE_assert
  assert(*i > 0);
  assert(Same<int, int>::value);
#endif
#ifdef USE_ctype
  EXPECT(STD::isdigit('7') && !STD::isdigit('a') && STD::isxdigit('F') && !STD::isxdigit('g'));
  EXPECT(STD::isalpha('z') && STD::isalnum('0') && STD::isspace('\n') && STD::ispunct('~'));
  EXPECT(STD::toupper('a') == 'A' && STD::tolower('Z') == 'z' && STD::tolower('[') == '[');
#endif
#ifdef USE_float
  CONSTANT(FLT_MAX == 3.4028235e38f && FLT_MIN == 1.17549435e-38f && FLT_EPSILON * (1 << 23) == 1);
  CONSTANT(DBL_MAX == 1.7976931348623157e308 && DBL_MIN == 2.2250738585072014e-308);
  CONSTANT(DBL_EPSILON * (1LL << 52) == 1);
  HAS_TYPE(FLT_MAX, float);
#if FLT_RADIX != 2 || FLT_MANT_DIG != 24 || DBL_DIG != 15 || FLT_MAX_EXP != 128
#error wrong in the preprocessor
#endif
#endif
#ifdef USE_inttypes
  printf("%" PRId64 " %" PRIx32 " %" PRIuPTR, STD::int64_t(1), STD::uint32_t(2), STD::uintptr_t(3));
  EXPECT(STD::imaxabs(-5) == 5 && STD::imaxdiv(7, 2).rem == 1);
#endif
#ifdef USE_iso646
  CONSTANT(true and not false);
#endif
#ifdef USE_limits_h
  CONSTANT(CHAR_BIT == 8 && UCHAR_MAX == 255 && SHRT_MIN == -32768 && INT_MAX == 2147483647);
  CONSTANT(UINT_MAX == ~0U && LONG_MAX == ~0UL / 2 && LONG_MIN == -LONG_MAX - 1);
  CONSTANT(ULLONG_MAX == ~0ULL && LLONG_MIN < 0 && (CHAR_MIN < 0) == (char(-1) < 0));
  HAS_TYPE(ULONG_MAX, unsigned long);
#if INT_MIN >= 0 || ULONG_MAX <= UINT_MAX
#error wrong in the preprocessor
#endif
#endif
#ifdef USE_math
  CONSTANT(INFINITY > 3.4028235e38f && HUGE_VAL > 1.7976931348623157e308 && HUGE_VALF == INFINITY);
  CONSTANT(M_PI == 3.141592653589793 && M_LN2 == 0.6931471805599453);
  HAS_TYPE(-INFINITY, float);
  HAS_TYPE(-NAN, float);
  EXPECT(__float_as_uint(NAN) == 0x7fc00000 && __float_as_uint(-INFINITY) == 0xff800000);
  EXPECT(STD::fpclassify(0.0f) == FP_ZERO && STD::isless(1.0f, 2.0f));
  *i = STD::isnan(*f) + STD::isinf(*d) + STD::isfinite(*i) + STD::signbit(*f) + STD::isnormal(*d);
  HAS_TYPE(STD::sqrt(2.0f), float);
  HAS_TYPE(STD::sqrt(2), double);
  HAS_TYPE(STD::pow(2.0f, 2.0), double);
  HAS_TYPE(STD::abs(-2.0f), float);
  f[0] = STD::exp(f[0]) + STD::fmax(f[1], f[2]) + STD::tanh(f[3]) + STD::floor(f[4]) + STD::sqrtf(*f);
  d[0] = STD::pow(*d, 2.5) + STD::pow(*f, *d) + STD::log2(*i) + STD::fabs(d[1]) + STD::ldexp(*d, 3);
#if __CUDACC_VER_MAJOR__ > 12 || __CUDACC_VER_MINOR__ > 1  // NVRTC 12.1 only declares it.
  d[1] = STD::pow(d[2], 2);
#endif
#endif
#ifdef USE_memory
  EXPECT(memcmp("ab", "ac", 2) < 0);
  memcpy(i, f, sizeof *f);
#endif
#ifdef USE_stdalign
  CONSTANT(__alignas_is_defined && alignof(double) == 8);
#endif
#ifdef USE_stdarg
  CONSTANT(sizeof(STD::va_list) > 0);
#endif
#ifdef USE_stdbool
  CONSTANT(__bool_true_false_are_defined);
#endif
#ifdef USE_stddef
  struct Padded { char first; double second; };
  CONSTANT(offsetof(Padded, second) == 8 && alignof(STD::max_align_t) >= alignof(double));
  HAS_TYPE(sizeof 0, STD::size_t);
  HAS_TYPE(i - i, STD::ptrdiff_t);
  HAS_TYPE(nullptr, STD::nullptr_t);
  *i = text == NULL;
#endif
#ifdef USE_stdint
  CONSTANT(sizeof(STD::int8_t) == 1 && sizeof(STD::uint16_t) == 2 && sizeof(STD::int_least32_t) == 4);
  CONSTANT(sizeof(STD::uintptr_t) == sizeof i && sizeof(STD::intmax_t) == 8);
  CONSTANT(INT8_MIN == -128 && UINT16_MAX == 65535 && INT_LEAST32_MAX == 2147483647);
  CONSTANT(UINT64_MAX == STD::uint64_t(-1) && SIZE_MAX == size_t(-1) && INTPTR_MIN < 0);
  HAS_TYPE(UINT64_C(1), STD::uint64_t);
#if UINTPTR_MAX != UINT64_C(0xffffffffffffffff) || INT32_MAX != INT32_C(2147483647)
#error wrong in the preprocessor
#endif
#endif
#ifdef USE_stdio
  *i = STD::printf("%d\n", *i) + STD::puts(text) + (STD::putchar('a') == EOF);
#endif
#ifdef USE_stdlib
  EXPECT(STD::abs(-3) == 3 && STD::llabs(-4LL) == 4 && STD::div(7, 2).quot == 3);
  STD::free(STD::malloc(STD::size_t(*i)));
  if (!STD::calloc(*i, 4)) STD::abort();
  CONSTANT(EXIT_SUCCESS == 0 && RAND_MAX >= 32767);
#endif
#ifdef USE_string
  *i = STD::strlen(text);
  *i += STD::strncmp(text, "kilo", 3) + STD::memcmp(text, "b", 1);
  EXPECT(STD::strncmp("kiln", "kilo", 3) == 0 && STD::memcmp("b", "\xe4", 1) < 0);
  STD::strncpy(STD::strcat(STD::strcpy(text, "kiln"), "s"), STD::strstr(text + 9, "il"), *i);
  STD::memmove(STD::memset(STD::memcpy(i, f, 8), 0, STD::size_t(4)), STD::strchr(text, 'l'), 8);
#endif
#ifdef USE_time
  *i = STD::time_t(STD::clock_t(STD::clock()) / CLOCKS_PER_SEC);
#endif

#ifdef USE_algorithm
  {
    int sorted[] = {1, 3, 5}, copied[3];
    EXPECT(std::min(2, 3) == 2 && std::max({2, 9, 4}) == 9 && std::clamp(7, 0, 5) == 5);
    std::copy(sorted, sorted + 3, copied);
    *i = std::lower_bound(copied, copied + 3, *i) - std::upper_bound(copied, copied + 3, 3);
    std::fill(f, f + 3, 1.0f);
  }
#endif
#ifdef USE_initializer_list
  EXPECT(std::initializer_list<int>{1, 2, 3}.size() == 3);
#endif
#ifdef USE_new
  new (i) int(3);
#endif

#ifdef USE_array
  CONSTANT(std::array<int, 2>{4, 5}.size() == 2);
#endif
#ifdef USE_atomic
  *i = reinterpret_cast<std::atomic<int>*>(i)->fetch_add(1, std::memory_order_relaxed);
#endif
#ifdef USE_bit
  CONSTANT(std::popcount(7U) == 3);
#endif
#ifdef USE_bitset
  EXPECT(std::bitset<8>(5).count() == 2);
#endif
#ifdef USE_chrono
  CONSTANT(std::chrono::milliseconds(std::chrono::seconds(2)).count() == 2000);
#endif
#ifdef USE_complex
  *f = std::norm(std::complex<float>(f[0], f[1]));
#endif
#ifdef USE_concepts
  CONSTANT(std::integral<int>);
#endif
#ifdef USE_expected
  EXPECT(*std::expected<int, char>(3) == 3);
#endif
#ifdef USE_functional
  EXPECT(std::plus<int>{}(1, 2) == 3);
#endif
#ifdef USE_iterator
  EXPECT(std::distance(i, std::next(i, 2)) == 2);
#endif
#ifdef USE_limits
  CONSTANT(std::numeric_limits<short>::max() == 32767);
#endif
#ifdef USE_mdspan
  EXPECT(std::mdspan<int, std::extents<int, 2, 3>>(i).size() == 6);
#endif
#ifdef USE_numbers
  CONSTANT(std::numbers::pi == 3.141592653589793);
#endif
#ifdef USE_numeric
  *i = std::accumulate(i, i + 3, 0);
#endif
#ifdef USE_optional
  EXPECT(std::optional<int>().value_or(3) == 3);
#endif
#ifdef USE_ratio
  CONSTANT(std::ratio<2, 4>::den == 2);
#endif
#ifdef USE_span
  EXPECT(std::span<int>(i, 3).size() == 3);
#endif
#ifdef USE_string_view
  CONSTANT(std::string_view("kiln").size() == 4);
#endif
#ifdef USE_tuple
  EXPECT(std::get<1>(std::make_tuple(1, 2)) == 2);
#endif
#ifdef USE_type_traits
  CONSTANT(std::is_same<std::remove_const<const int>::type, int>::value);
#endif
#ifdef USE_utility
  EXPECT(std::make_pair(1, std::move(2)).second == 2);
  std::swap(i[0], i[1]);
#endif
#ifdef USE_variant
  EXPECT(std::variant<int, float>(1.0f).index() == 1);
#endif
}
