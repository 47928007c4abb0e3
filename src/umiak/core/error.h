#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace umiak {

/// Each kind reaches Python as the built-in exception of that name.
enum class ErrorKind : uint8_t {
  Value,
  Type,
  Index,
  Runtime,
  Memory,
  NotImplemented,
  ZeroDivision,
  Assertion
};

/// The one exception that umiak throws. Its message is a single line.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

/// Checks the arguments of one op. A message is the op's name, then the parts as they print.
struct Check {
  std::string_view op;

  template <class... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, const Parts&... parts) const {
    std::ostringstream message;
    ((message << op << ": ") << ... << parts);
    throw Error(kind, message.str());
  }

  template <class... Parts>
  void value(bool holds, const Parts&... parts) const {
    if (!holds) fail(ErrorKind::Value, parts...);
  }

  template <class... Parts>
  void type(bool holds, const Parts&... parts) const {
    if (!holds) fail(ErrorKind::Type, parts...);
  }

  template <class... Parts>
  void index(bool holds, const Parts&... parts) const {
    if (!holds) fail(ErrorKind::Index, parts...);
  }

  /// Returns `axis` in [0, rank), counting a negative one from the end.
  int axis(int64_t axis, int rank) const {
    value(axis >= -rank && axis < rank, "axis ", axis, " is out of range for rank ", rank);
    return static_cast<int>(axis < 0 ? axis + rank : axis);
  }
};

}  // namespace umiak
