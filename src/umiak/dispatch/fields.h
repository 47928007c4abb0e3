#pragma once

// An op's constant arguments, as a program prints, compares and exports them.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "umiak/core/array.h"
#include "umiak/core/scalar.h"

/// Lists a struct's members as attributes of their own names. It does not compile if one is
/// missing.
#define UMIAK_FIELDS(...)                                 \
  void list_fields(Attributes& listed) const {            \
    {                                                     \
      [[maybe_unused]] const auto& [__VA_ARGS__] = *this; \
    }                                                     \
    add_fields(listed, #__VA_ARGS__, __VA_ARGS__);        \
  }

/// The same for the members that a struct adds to those of its base.
#define UMIAK_FIELDS_AFTER(Base, ...)                       \
  void list_fields(Attributes& listed) const {              \
    add_field(listed, {}, static_cast<const Base&>(*this)); \
    add_fields(listed, #__VA_ARGS__, __VA_ARGS__);          \
  }

/// The same, from outside, for a struct of the kernels' floor.
#define UMIAK_FIELDS_OF(Struct, ...)                                 \
  inline void list_fields(const Struct& whole, Attributes& listed) { \
    const auto& [__VA_ARGS__] = whole;                               \
    add_fields(listed, #__VA_ARGS__, __VA_ARGS__);                   \
  }

namespace umiak {

using Attribute = std::variant<Scalar, Dims, DType, std::string, std::vector<Scalar>>;
using Attributes = std::vector<std::pair<std::string_view, Attribute>>;

/// Adds an attribute, or replaces the one of that name.
void set_attribute(Attributes& listed, std::string_view name, Attribute value);

/// Takes the first name off a list that has ", " between its names.
std::string_view next_name(std::string_view& names);

/// A struct gives its own fields, an enum its `name_of` or its number, and an empty optional
/// nothing. Nor does a label for messages, or code, which follows from the op's name.
template <class Field>
void add_field(Attributes& listed, std::string_view name, const Field& field) {
  if constexpr (requires { field.list_fields(listed); }) {
    field.list_fields(listed);
  } else if constexpr (requires { list_fields(field, listed); }) {
    list_fields(field, listed);
  } else if constexpr (std::same_as<Field, Attributes>) {
    listed.insert(listed.end(), field.begin(), field.end());
  } else if constexpr (std::same_as<Field, std::string_view> || std::same_as<Field, Check> ||
                       std::is_pointer_v<Field> || std::is_empty_v<Field> ||
                       requires { field.target_type(); }) {
    return;
  } else if constexpr (requires { field.valueless_by_exception(); }) {
    std::visit([&](const auto& held) { add_field(listed, name, held); }, field);
  } else if constexpr (requires { field.has_value(); }) {
    if (field) add_field(listed, name, *field);
  } else if constexpr (std::same_as<Field, Dims> || std::same_as<Field, DType> ||
                       std::same_as<Field, std::string>) {
    set_attribute(listed, name, field);
  } else if constexpr (requires { name_of(field); }) {
    set_attribute(listed, name, std::string(name_of(field)));
  } else if constexpr (std::is_enum_v<Field>) {
    set_attribute(listed, name, Scalar(static_cast<int64_t>(field)));
  } else if constexpr (requires { field.begin(); }) {
    set_attribute(listed, name, std::vector<Scalar>(field.begin(), field.end()));
  } else {
    set_attribute(listed, name, Scalar(field));
  }
}

template <class... Fields>
void add_fields(Attributes& listed, std::string_view names, const Fields&... fields) {
  (add_field(listed, next_name(names), fields), ...);
}

UMIAK_FIELDS_OF(Spec, shape, dtype)

}  // namespace umiak
