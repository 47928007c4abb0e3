#pragma once

// The part of the standard library that terms.h needs. NVRTC has none, and with this it needs no
// headers on the user's machine. Only NVRTC reads it.

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;

namespace std {

// clang-format off
template <class T, class U> constexpr bool is_same_v = false;
template <class T> constexpr bool is_same_v<T, T> = true;
template <class T, class... Types> concept one_of = (is_same_v<T, Types> || ...);
template <class T, class U> concept same_as = is_same_v<T, U>;
template <class T> concept floating_point = one_of<T, float, double>;
template <class T> concept signed_integral = one_of<T, int8_t, int16_t, int32_t, int64_t>;
template <class T>
concept integral = signed_integral<T> || one_of<T, bool, uint8_t, uint16_t, uint32_t, uint64_t>;
template <class T> constexpr bool is_floating_point_v = floating_point<T>;
template <class T> constexpr bool is_integral_v = integral<T>;

template <bool kFirst, class T, class U> struct conditional { using type = T; };
template <class T, class U> struct conditional<false, T, U> { using type = U; };
template <bool kFirst, class T, class U>
using conditional_t = typename conditional<kFirst, T, U>::type;
template <one_of<int32_t, int64_t> T>
using make_unsigned_t = conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <class T> constexpr T min(T x, T y) { return y < x ? y : x; }
template <class T> constexpr T real(T x) { return x; }
template <class T> constexpr T imag(T /*x*/) { return 0; }

// Only named, in code that no fused kernel reaches.
class ostream;
class string_view;
template <class T> class optional;
template <class T> class complex;
template <class T> complex<T> conj(const complex<T>& x);
template <class T> T max(T x, T y);
int bit_width(uint64_t x);
// clang-format on

template <class To, class From>
To bit_cast(const From& from) {
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

template <class T, size_t kSize>
struct array {
  constexpr T& operator[](size_t i) { return values[i]; }
  constexpr const T& operator[](size_t i) const { return values[i]; }
  constexpr const T* begin() const { return values; }
  constexpr const T* end() const { return values + kSize; }

  T values[kSize];
};

template <floating_point T>
struct numeric_limits {
  static T infinity() { return bit_cast<float>(0x7F800000U); }
  static T quiet_NaN() { return bit_cast<float>(0x7FC00000U); }
};

namespace numbers {
constexpr double pi = 3.141592653589793;
constexpr double inv_sqrtpi = 0.5641895835477563;
constexpr double sqrt2 = 1.4142135623730951;
template <class T>
constexpr T log2e_v = 1.4426950408889634;
}  // namespace numbers

// NVRTC knows these, for float and for double.
using ::abs, ::ceil, ::copysign, ::floor, ::fma, ::fmod, ::nearbyint, ::pow, ::sqrt, ::trunc;
using ::acos, ::asin, ::atan, ::atan2, ::cos, ::sin, ::tan;
using ::acosh, ::asinh, ::atanh, ::cosh, ::sinh, ::tanh;
using ::erf, ::erfc, ::exp, ::expm1, ::log, ::log10, ::log1p, ::log2, ::tgamma;
using ::isfinite, ::isinf, ::isnan;

}  // namespace std

namespace cuda {
namespace std = ::std;
}  // namespace cuda
