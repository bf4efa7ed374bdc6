#pragma once

// Kiln's binary encoding, for stored values, worker messages and libkiln's HTTP bodies.
//
//   unsigned, bool, enum   little-endian, without trailing zero bytes (0 is empty)
//   string, Digest         the bytes
//   optional               empty, or one byte 1 and the value
//   variant                the index in one byte, and the value
//   vector, map, pair      the elements, each behind its length in four bytes
//   struct                 the fields in the same way, without trailing empty ones
//
// A missing field reads as empty. So a struct may grow at its end, by a field whose empty value
// means what it meant before, and old bytes and digests stay valid. Fields are never reordered or
// removed. An older reader skips the new field (`decode`), refuses it (`decode_in_full`), or keeps
// it (`UnknownFields`).

#include <algorithm>
#include <boost/pfr/core.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/base/unknown_fields.hpp"
#include "core/base/version.hpp"
#include "kiln/handle.hpp"

namespace kiln {
namespace codec {

template <class T, template <class...> class Template>
constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T>
concept Number = std::is_unsigned_v<T> || std::is_enum_v<T>;

constexpr std::size_t length_bytes = 4;

class Writer {
 public:
  template <class T>
  void write(const T& value) {
    if constexpr (Number<T>) {
      for (auto rest = static_cast<std::uint64_t>(value); rest != 0; rest >>= 8U) {
        out_ += static_cast<char>(rest);
      }
    } else if constexpr (std::is_same_v<T, std::string>) {
      out_ += value;
    } else if constexpr (is_instance<T, Digest>) {
      out_ += value.view();
    } else if constexpr (is_instance<T, std::optional>) {
      if (value) write_tagged(1, *value);
    } else if constexpr (is_instance<T, std::variant>) {
      std::visit([&](const auto& held) { write_tagged(value.index(), held); }, value);
    } else if constexpr (is_instance<T, std::vector> || is_instance<T, std::map>) {
      for (const auto& element : value) write_framed(element);
    } else if constexpr (is_instance<T, std::pair>) {
      write_framed(value.first);
      write_framed(value.second);
    } else {
      std::size_t end = out_.size();
      boost::pfr::for_each_field(value, [&](const auto& field) {
        if (write_field(field) != 0) end = out_.size();
      });
      out_.resize(end);
    }
  }

  std::string take() { return std::move(out_); }

 private:
  template <class T>
  void write_tagged(std::size_t tag, const T& value) {
    out_ += static_cast<char>(tag);
    write(value);
  }

  std::size_t write_field(const UnknownFields& unknown) {
    out_ += unknown.bytes;
    return unknown.bytes.size();
  }

  template <class T>
  std::size_t write_field(const T& field) {
    return write_framed(field);
  }

  template <class T>
  std::size_t write_framed(const T& value) {
    const std::size_t start = out_.size();
    out_.append(length_bytes, '\0');
    write(value);
    const std::size_t length = out_.size() - start - length_bytes;
    for (std::size_t i = 0; i < length_bytes; ++i) {
      out_[start + i] = static_cast<char>(length >> (8 * i));
    }
    return length;
  }

  std::string out_;
};

enum class OnUnknownField : std::uint8_t { skip, refuse };

class Reader {
 public:
  explicit Reader(OnUnknownField on_unknown) : on_unknown_{on_unknown} {}

  /// `value` must be default-constructed. False if the bytes are malformed.
  template <class T>
  bool read(std::string_view in, T& value) {
    if constexpr (Number<T>) {
      return read_number(in, value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = in;
      return true;
    } else if constexpr (is_instance<T, Digest>) {
      if (in.size() == value.bytes.size()) std::memcpy(value.bytes.data(), in.data(), in.size());
      return in.size() == value.bytes.size();
    } else if constexpr (is_instance<T, std::optional>) {
      return in.empty() || (in[0] == 1 && read(in.substr(1), value.emplace()));
    } else if constexpr (is_instance<T, std::variant>) {
      return !in.empty() && read_alternative(in, value);
    } else if constexpr (is_instance<T, std::vector> || is_instance<T, std::map>) {
      return read_elements(in, value);
    } else if constexpr (is_instance<T, std::pair>) {
      return read_framed(in, value.first) && read_framed(in, value.second);
    } else {
      return read_struct(in, value);
    }
  }

 private:
  static std::uint64_t little_endian(std::string_view in) {
    std::uint64_t number = 0;
    for (std::size_t i = 0; i < in.size(); ++i) {
      number |= std::uint64_t{static_cast<unsigned char>(in[i])} << (8 * i);
    }
    return number;
  }

  template <class T>
  static bool read_number(std::string_view in, T& value) {
    if (in.size() > sizeof(T)) return false;
    value = static_cast<T>(little_endian(in));
    if (static_cast<std::uint64_t>(value) != little_endian(in)) return false;  // A bool of 2.
    // If the enum has a `name_of`, only its named values are valid.
    if constexpr (requires { name_of(value); }) return !name_of(value).empty();
    return true;
  }

  template <class T>
  bool read_struct(std::string_view whole, T& value) {
    std::string_view in = whole;
    bool intact = true;
    boost::pfr::for_each_field(value, [&]<class Field>(Field& field) {
      if constexpr (std::is_same_v<Field, UnknownFields>) {
        field.bytes = std::exchange(in, {});
        Writer again;
        again.write(value);
        intact = intact && again.take() == whole;
      } else {
        intact = intact && (in.empty() ? read(in, field) : read_framed(in, field));
      }
    });
    return intact && (in.empty() || on_unknown_ == OnUnknownField::skip);
  }

  template <std::size_t Index = 0, class Variant>
  bool read_alternative(std::string_view in, Variant& value) {
    if constexpr (Index == std::variant_size_v<Variant>) {
      return false;
    } else {
      if (in[0] == char{Index}) return read(in.substr(1), value.template emplace<Index>());
      return read_alternative<Index + 1>(in, value);
    }
  }

  template <class T>
  bool read_elements(std::string_view in, T& elements) {
    while (!in.empty()) {
      if (++elements_ > limits::message_elements) return false;
      if constexpr (is_instance<T, std::map>) {
        std::pair<typename T::key_type, typename T::mapped_type> element;
        if (!read_framed(in, element)) return false;
        elements.insert(elements.end(), std::move(element));
      } else if (!read_framed(in, elements.emplace_back())) {
        return false;
      }
    }
    return true;
  }

  template <class T>
  bool read_framed(std::string_view& in, T& value) {
    if (in.size() < length_bytes) return false;
    const std::uint64_t length = little_endian(in.substr(0, length_bytes));
    if (length > in.size() - length_bytes) return false;
    const std::string_view frame = in.substr(length_bytes, length);
    in.remove_prefix(length_bytes + length);
    return read(frame, value);
  }

  OnUnknownField on_unknown_;
  std::size_t elements_ = 0;
};

}  // namespace codec

template <class T>
std::string encode(const T& value) {
  codec::Writer writer;
  writer.write(value);
  return writer.take();
}

/// Safe on any bytes. Empty if they are not a `T`.
template <class T>
std::optional<T> decode(std::string_view bytes,
                        codec::OnUnknownField on_unknown = codec::OnUnknownField::skip) {
  T value{};
  if (!codec::Reader{on_unknown}.read(bytes, value)) return std::nullopt;
  return value;
}

/// Refuses unknown fields. For requests, where a skipped field might have changed the answer.
/// `what` names the bytes in an error message.
template <class T>
Result<T> decode_in_full(std::string_view bytes, std::string_view what) {
  if (auto value = decode<T>(bytes, codec::OnUnknownField::refuse)) return *std::move(value);
  return Error{ErrorCode::bad_request,
               decode<T>(bytes)
                   ? fmt::format("{} has a field that kilnd {} does not know", what, kiln_version())
                   : fmt::format("{} is malformed, or has more than {} elements", what,
                                 limits::message_elements)};
}

}  // namespace kiln
