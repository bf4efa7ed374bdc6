#pragma once

// Name expressions from C++ types and values. The text is part of cache keys, so each release has
// to spell an argument as the releases before it did.

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kiln/detail/compiler_text.hpp"

namespace kiln {

template <class T>
struct Type {};

/// Passes a type to `instantiate`.
template <class T>
inline constexpr Type<T> type{};

/// Specialise this to give a type another name in device code:
///
///   template <>
///   struct kiln::TypeName<Half> {
///     static std::string get() { return "__half"; }
///   };
template <class T, class Enable = void>
struct TypeName {};

/// The source text of one argument of `instantiate`, for a list that is made at run time.
template <class T>
std::string template_argument(const T& argument);

/// `instantiate("scale", type<float>, 256)` gives "scale<float, 256>". An argument is a `type<T>`,
/// an integer, a bool, an enum, `nullptr`, a string of source text, or a `std::vector` of one of
/// these, which stands for its elements. A value keeps its type, as `template <auto>` needs.
template <class... Arguments>
std::string instantiate(std::string_view name, const Arguments&... arguments);

namespace detail {

template <class T>
inline constexpr bool is_spelled_value =
    sizeof(T) <= sizeof(long long) &&
    (std::is_integral_v<T> || std::is_enum_v<T> || std::is_null_pointer_v<T>);

template <auto... Values>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): Clang sees one in an enum that it substitutes.
inline constexpr bool are_spelled = (is_spelled_value<decltype(Values)> && ...);

template <class T, class = void>
inline constexpr bool is_renamed = false;
template <class T>
inline constexpr bool is_renamed<T, std::void_t<decltype(TypeName<T>::get())>> = true;

/// Whether `T` is, or leads to, a function or a member pointer.
template <class T>
constexpr bool leads_to_function() {
  using Inner =
      std::remove_pointer_t<std::remove_cv_t<std::remove_extent_t<std::remove_reference_t<T>>>>;
  if constexpr (std::is_same_v<Inner, T>) {
    return std::is_function_v<T> || std::is_member_pointer_v<T>;
  } else {
    return leads_to_function<Inner>();
  }
}

template <class T, bool HasName>
std::string checked_name(std::string_view text) {
  static_assert(
      HasName,
      "device code cannot name a lambda, an unnamed or local type, or one in an anonymous "
      "namespace: declare the type in a header that the kernel includes, or specialise "
      "kiln::TypeName");
  return normalised(text);
}

template <class T>
std::string whole_name() {
  return checked_name<T, is_source_text(compiler_text<T>())>(compiler_text<T>());
}

template <class T>
std::string template_name() {
  return checked_name<T, is_source_text(without_arguments(compiler_text<T>()))>(
      without_arguments(compiler_text<T>()));
}

/// Spells the arguments of a class template one by one, since compilers differ in how they print
/// values and defaults, and know nothing of `TypeName`. C++ has no pattern for all templates.
template <class T, class = void>
struct Spelling {
  static std::string get() { return whole_name<T>(); }
};

template <template <class...> class Template, class... Types>
struct Spelling<Template<Types...>> {
  static std::string get() {
    return kiln::instantiate(template_name<Template<Types...>>(), Type<Types>{}...);
  }
};

template <template <auto...> class Template, auto Value, auto... Values>
struct Spelling<Template<Value, Values...>, std::enable_if_t<are_spelled<Value, Values...>>> {
  static std::string get() {
    return kiln::instantiate(template_name<Template<Value, Values...>>(), Value, Values...);
  }
};

template <template <class, auto...> class Template, class T, auto Value, auto... Values>
struct Spelling<Template<T, Value, Values...>, std::enable_if_t<are_spelled<Value, Values...>>> {
  static std::string get() {
    return kiln::instantiate(template_name<Template<T, Value, Values...>>(), Type<T>{}, Value,
                             Values...);
  }
};

template <template <auto, class...> class Template, auto Value, class T, class... Types>
struct Spelling<Template<Value, T, Types...>, std::enable_if_t<are_spelled<Value>>> {
  static std::string get() {
    return kiln::instantiate(template_name<Template<Value, T, Types...>>(), Value, Type<T>{},
                             Type<Types>{}...);
  }
};

/// `T` followed by `suffix`, which is built from the outside in: "float const(*)[3]".
template <class T>
std::string spell_type(const std::string& suffix = {}) {
  if constexpr (is_renamed<T>) {
    return std::string{TypeName<T>::get()} + suffix;
  } else if constexpr (leads_to_function<T>()) {
    return whole_name<T>();
  } else if constexpr (std::is_array_v<T>) {
    const std::string size = std::extent_v<T> == 0 ? "" : std::to_string(std::extent_v<T>);
    const bool binds_later = !suffix.empty() && (suffix[0] == '*' || suffix[0] == '&');
    return spell_type<std::remove_extent_t<T>>((binds_later ? '(' + suffix + ')' : suffix) + '[' +
                                               size + ']');
  } else if constexpr (std::is_volatile_v<T>) {
    return spell_type<std::remove_volatile_t<T>>(" volatile" + suffix);
  } else if constexpr (std::is_const_v<T>) {
    return spell_type<std::remove_const_t<T>>(" const" + suffix);
  } else if constexpr (std::is_pointer_v<T>) {
    return spell_type<std::remove_pointer_t<T>>('*' + suffix);
  } else if constexpr (std::is_reference_v<T>) {
    return spell_type<std::remove_reference_t<T>>(std::is_lvalue_reference_v<T> ? "&" : "&&");
  } else if constexpr (std::is_null_pointer_v<T>) {
    return "decltype(nullptr)" + suffix;
  } else {
    return Spelling<T>::get() + suffix;
  }
}

/// For `int` and the wider integers, which have literals.
template <class T>
std::string spell_literal(T value) {
  std::string suffix = std::is_unsigned_v<T> ? "U" : "";
  if (std::is_same_v<std::make_signed_t<T>, long>) suffix += "L";
  if (std::is_same_v<std::make_signed_t<T>, long long>) suffix += "LL";
  // The lowest value's digits alone do not fit the type.
  if (std::is_signed_v<T> && value == std::numeric_limits<T>::min()) {
    return '(' + std::to_string(value + 1) + suffix + " - 1)";
  }
  return std::to_string(value) + suffix;
}

template <class T>
std::string spell_value([[maybe_unused]] T value) {
  if constexpr (std::is_null_pointer_v<T>) {
    return "nullptr";
  } else if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_enum_v<T>) {
    const auto number = +static_cast<std::underlying_type_t<T>>(value);
    return '(' + spell_type<T>() + ')' + spell_literal(number);
  } else if constexpr (std::is_same_v<T, decltype(+value)> && !is_renamed<T>) {
    return spell_literal(value);
  } else {
    return '(' + spell_type<T>() + ')' + spell_literal(+value);
  }
}

template <class T>
std::string spell(Type<T>) {
  return spell_type<T>();
}

template <class T>
std::string spell(const T& argument) {
  if constexpr (is_spelled_value<T>) {
    return spell_value<std::remove_cv_t<T>>(argument);
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return std::string{std::string_view{argument}};
  } else {
    static_assert(
        is_spelled_value<T>,
        "a template argument is a kiln::type<T>, an integer of up to 64 bits, a bool, an "
        "enum, nullptr or a string of source text: pass any other value, such as a float, "
        "as an argument of the launch");
    return {};
  }
}

template <class T>
void append(std::vector<std::string>& texts, const T& argument) {
  texts.push_back(detail::spell(argument));
}

template <class T>
void append(std::vector<std::string>& texts, const std::vector<T>& arguments) {
  for (const T& argument : arguments) detail::append(texts, argument);
}

}  // namespace detail

template <class T>
std::string template_argument(const T& argument) {
  return detail::spell(argument);
}

template <class... Arguments>
std::string instantiate(std::string_view name, const Arguments&... arguments) {
  std::vector<std::string> texts;
  (detail::append(texts, arguments), ...);
  std::string expression = std::string{name} + '<';
  for (std::size_t i = 0; i < texts.size(); ++i) expression += (i == 0 ? "" : ", ") + texts[i];
  return expression + '>';
}

}  // namespace kiln
