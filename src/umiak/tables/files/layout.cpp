#include "umiak/tables/files/layout.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <nlohmann/json.hpp>

#include "umiak/core/error.h"

namespace umiak::tables {
namespace {

using Json = nlohmann::json;

constexpr int64_t kMostShards = 1 << 20;
constexpr int64_t kMostFields = 64;
constexpr int64_t kMostRecords = int64_t{1} << 40;

class Parser {
 public:
  explicit Parser(const Check& check) : check_(check) {}

  Description description(const Json& json) const {
    const int64_t format = integer(json, "format", kFormat, INT32_MAX);
    check_.value(format == kFormat, "it has format ", format, ", from a later umiak");
    const Version version{text(json, "stamp"), text(json, "base"),
                          integer(json, "shards", 1, kMostShards)};
    check_.value(is_stamp(version.stamp) && (version.base.empty() || is_stamp(version.base)),
                 "it is damaged: a stamp is not 16 hexadecimal digits");
    Description found{version, integer(json, "shard", 0, version.shards - 1), dtype(json)};
    for (const Json& each : list(json, "sections")) found.sections.push_back(section(each));
    return found;
  }

 private:
  Section section(const Json& json) const {
    Section found{text(json, "name"),
                  {},
                  integer(json, "count", 0, kMostRecords),
                  integer(json, "per_block", 1, INT32_MAX)};
    for (const Json& each : list(json, "fields"))
      found.fields.push_back(
          {text(each, "name"), dtype(each), integer(each, "width", 1, INT32_MAX)});
    return found;
  }

  int64_t integer(const Json& json, const char* key, int64_t least, int64_t most) const {
    const Json& value = json.at(key);
    const int64_t number = value.is_number_integer() ? value.get<int64_t>() : -1;
    check_.value(number >= least && number <= most, "it is damaged: its ", key,
                 " is not an integer from ", least, " to ", most);
    return number;
  }

  const Json::array_t& list(const Json& json, const char* key) const {
    const auto& items = json.at(key).get_ref<const Json::array_t&>();
    check_.value(!items.empty() && std::ssize(items) <= kMostFields, "it is damaged: it has ",
                 items.size(), " ", key);
    return items;
  }

  DType dtype(const Json& json) const {
    const std::optional<DType> found = parse_dtype(text(json, "dtype"));
    check_.value(found.has_value(), "it is damaged: it has an unknown dtype");
    return found.value_or(DType{});
  }

  static std::string text(const Json& json, const char* key) {
    return json.at(key).get_ref<const std::string&>();
  }

  Check check_;
};

}  // namespace

int64_t Section::record_size() const {
  int64_t size = 0;
  for (const Field& field : fields) size += field.size();
  return size;
}

bool is_stamp(std::string_view text) {
  return text.size() == 16 && text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::string to_json(const Description& description) {
  Json sections = Json::array();
  for (const Section& section : description.sections) {
    Json fields = Json::array();
    for (const auto& [name, dtype, width] : section.fields)
      fields.push_back({{"name", name}, {"dtype", dtype_name(dtype)}, {"width", width}});
    sections.push_back({{"name", section.name},
                        {"count", section.count},
                        {"per_block", section.per_block},
                        {"fields", fields}});
  }
  const auto& [stamp, base, shards] = description.version;
  return Json{{"format", kFormat},
              {"stamp", stamp},
              {"base", base},
              {"shards", shards},
              {"shard", description.shard},
              {"dtype", dtype_name(description.dtype)},
              {"sections", sections}}
      .dump();
}

Description parse_description(std::string_view subject, std::string_view json) try {
  return Parser({subject}).description(Json::parse(json));
} catch (const Json::exception&) {
  Check{subject}.fail(ErrorKind::Value, "it is damaged: its description is not that of a table");
}

uint64_t checksum_of(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

void copy_strided(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                  int64_t size, int64_t count) {
  const auto copy = [&](auto bytes) {
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(to + i * to_stride, from + i * from_stride, bytes);
  };
  // Half of the fields are one int64, for which a call would take longer than the copy.
  size == sizeof(int64_t) ? copy(std::integral_constant<size_t, sizeof(int64_t)>())
                          : copy(static_cast<size_t>(size));
}

}  // namespace umiak::tables
