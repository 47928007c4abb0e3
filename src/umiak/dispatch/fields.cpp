#include "umiak/dispatch/fields.h"

#include <algorithm>

namespace umiak {

void set_attribute(Attributes& listed, std::string_view name, Attribute value) {
  std::erase_if(listed, [&](const auto& entry) { return entry.first == name; });
  listed.emplace_back(name, std::move(value));
}

std::string_view next_name(std::string_view& names) {
  const std::string_view name = names.substr(0, names.find(','));
  names.remove_prefix(std::min(names.size(), name.size() + 2));
  return name;
}

}  // namespace umiak
