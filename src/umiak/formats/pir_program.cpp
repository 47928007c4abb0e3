#include "umiak/formats/pir_program.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "umiak/formats/releases.h"

namespace umiak::pir {
namespace {

using Json = nlohmann::json;

/// For each version of the format, from 1 on, the release that writes it.
constexpr std::array kReleases{kPaddle3, kPaddle31, kPaddle32, kPaddle33};

/// A block lies six levels below the one outside it, and blocks nest up to 200 deep.
constexpr int kDeepestJson = 1250;

/// Refuses a text whose tree would be too deep or too large, before any of that is built.
void require_limits(const Check& check, std::string_view json) {
  int depth = 0;
  size_t items = 0;
  bool in_string = false;
  for (size_t i = 0; i < json.size(); ++i) {
    const char letter = json[i];
    if (letter == '\\') ++i;
    if (letter == '"') in_string = !in_string;
    if (in_string) continue;
    if (letter == '[' || letter == '{') ++depth;
    if (letter == ']' || letter == '}') --depth;
    if (letter == '[' || letter == '{' || letter == ',') ++items;
    check.value(depth <= kDeepestJson, "its JSON nests more than ", kDeepestJson, " deep");
    check.value(items <= kMostFields, "it has more than ", kMostFields, " fields");
  }
}

const Json::array_t& list(const Json& json) { return json.get_ref<const Json::array_t&>(); }
const std::string& text(const Json& json) { return json.get_ref<const std::string&>(); }
const std::string& kind_of(const Json& json) { return text(json.at("#")); }

std::string with_dialect(const std::string& name) {
  constexpr std::array kDialects{"builtin", "pd_op", "cf", "custom_op", "dist_op"};
  const size_t number = name.find('.') == 1 ? static_cast<size_t>(name[0] - '0') : SIZE_MAX;
  return number < kDialects.size() ? kDialects[number] + name.substr(1) : name;
}

class Parser {
 public:
  explicit Parser(const Check& check) : check_(check) {}

  Program program(const Json& file) const {
    const Json& head = file.at("base_code");
    check_.value(head.at("magic") == "pir", "it is not a program");
    const int64_t version = integer(head.at("version"));
    check_.value(version >= 0 && version <= std::ssize(kReleases), "it has version ", version,
                 " of the format, and umiak reads up to ", kReleases.size());
    return {kReleases.data()[std::max<int64_t>(version - 1, 0)],
            region(file.at("program").at("regions").at(0))};
  }

 private:
  int64_t integer(const Json& json) const {
    check_.value(json.is_number_integer(), "it has a ", json.type_name(), " for an integer");
    return json.get<int64_t>();
  }

  Scalar number(const Json& json) const {
    if (json.is_boolean()) return json.get<bool>();
    if (json.is_number_integer()) return json.get<int64_t>();
    if (!json.is_string()) return json.get<double>();
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (json == "NaN") return std::numeric_limits<double>::quiet_NaN();
    check_.value(json == "INF" || json == "-INF", "it has a string for a number");
    return json == "INF" ? kInfinity : -kInfinity;
  }

  /// Nothing if it is not one real number.
  std::optional<Scalar> tagged_number(const Json& json) const {
    static const Names kinds = "0.a_bool 0.a_i32 0.a_i64 0.a_index 0.a_f32 0.a_f64";
    const std::string& kind = kind_of(json);
    if (kind == "1.a_scalar" && json.at("D").size() == 2) return number(json.at("D").at(1));
    if (!kinds.contains(kind)) return std::nullopt;
    return number(json.at(json.contains("VD") ? "VD" : "D"));
  }

  /// One of another kind becomes the text of that kind, which no operator accepts. A dtype has
  /// Paddle's number, which is -1 if it is left open.
  Attribute attribute(const Json& json) const {
    const std::string& kind = kind_of(json);
    if (const std::optional<Scalar> one = tagged_number(json)) return *one;
    if (kind == "0.a_str" || kind == "1.a_layout") return text(json.at("D"));
    if (kind == "1.a_dtype") {
      const std::string& name = text(json.at("D"));
      if (const std::optional<DType> dtype = parse_dtype(name)) return Scalar(code_of(*dtype));
      return name.starts_with("Undefined") ? Attribute(Scalar(-1)) : name;
    }
    if (kind != "0.a_array" && kind != "1.a_intarray") return kind;
    std::vector<Scalar> numbers;
    for (const Json& item : list(json.at("D"))) {
      const std::optional<Scalar> one = item.is_object() ? tagged_number(item) : integer(item);
      if (!one) return kind;
      numbers.push_back(*one);
    }
    return numbers;
  }

  DType element_type(const std::string& kind) const {
    using enum DType;
    static const std::map<std::string_view, DType> dtypes{
        {"0.t_bool", Bool},   {"0.t_ui8", UInt8},      {"0.t_i8", Int8},
        {"0.t_i16", Int16},   {"0.t_i32", Int32},      {"0.t_i64", Int64},
        {"0.t_index", Int64}, {"0.t_f16", Float16},    {"0.t_bf16", BFloat16},
        {"0.t_f32", Float32}, {"0.t_f64", Float64},    {"0.t_c64", Complex64},
        {"NULL", Float32},    {"0.t_c128", Complex128}};
    const auto found = dtypes.find(kind);
    check_.value(found != dtypes.end(), "it has a tensor of the unknown type ", kind);
    return found->second;
  }

  /// Only ops that umiak lacks give values of other kinds than these, and they are named later.
  VariableDescription variable(const Json& type) const {
    VariableDescription variable;
    if (kind_of(type) == "1.t_dense_tensor_array") variable.type = VariableType::List;
    if (kind_of(type) != "0.t_dtensor" && variable.type != VariableType::List) return variable;
    variable.spec.dtype = element_type(kind_of(type.at("D").at(0)));
    const Json::array_t& sizes = list(type.at("D").at(1));
    check_.value(sizes.size() <= kMaxRank, "it has a tensor of more than ", kMaxRank, " axes");
    for (const Json& size : sizes) variable.spec.shape.push_back(std::max(integer(size), kUnknown));
    return variable;
  }

  Value value(const Json& json, const char* key) const {
    Value value{integer(json.at(key))};
    const Json& type = json.at("TT");
    if (kind_of(type) != "0.t_vec") return {value.id, {variable(type)}};
    for (const Json& part : list(type.at("D"))) value.parts.push_back(variable(part));
    return value;
  }

  Op op(const Json& json) const {
    if (kind_of(json) == "p") {
      const auto flag = [&](size_t at) { return number(json.at("OA").at(at)).real() != 0; };
      const bool is_stored = !json.contains("OA") || flag(0);
      Value result = value(json.at("O"), "%");
      result.stop_gradient = json.contains("OA") && flag(1);
      return {"builtin.parameter",
              {},
              {result},
              {{"name", text(json.at("A").at(3))}, {"persistable", Scalar(is_stored)}}};
    }
    Op op{with_dialect(kind_of(json))};
    for (const Json& operand : list(json.at("I"))) op.operands.push_back(integer(operand.at("%")));
    for (const Json& result : list(json.at("O"))) op.results.push_back(value(result, "%"));
    for (const Json& named : list(json.at("A")))
      op.attributes[text(named.at("N"))] = attribute(named.at("AT"));
    for (const Json& named : json.value("OA", Json::array())) {
      const Json& flags = named.at("AT").at("D");
      if (named.at("N") == "persistable" && op.name == "pd_op.data")
        op.attributes["persistable"] = attribute(flags.at(0));
      if (named.at("N") != "stop_gradient") continue;
      for (size_t i = 0; i < std::min(flags.size(), op.results.size()); ++i)
        op.results[i].stop_gradient = flags.at(i).at("D") == true;
    }
    if (!json.contains("regions")) return op;
    for (const Json& inner : list(json.at("regions"))) op.blocks.push_back(region(inner));
    return op;
  }

  Block region(const Json& json) const {
    Block block;
    const Json::array_t& blocks = list(json.at("blocks"));
    check_.value(blocks.size() <= 1, "it has a region of ", blocks.size(), " blocks");
    if (blocks.empty()) return block;
    for (const Json& given : list(blocks[0].at("args")))
      block.arguments.push_back(value(given, "#"));
    for (const Json& inner : list(blocks[0].at("ops"))) block.ops.push_back(op(inner));
    return block;
  }

  Check check_;
};

}  // namespace

Program parse(const Check& check, std::string_view json) try {
  require_limits(check, json);
  return Parser(check).program(Json::parse(json));
} catch (const Json::parse_error& error) {
  check.fail(ErrorKind::Value, "it is truncated, or is not JSON at byte ", error.byte);
} catch (const Json::exception& error) {
  const std::string_view message = error.what();
  check.fail(ErrorKind::Value, "it is not a program:", message.substr(message.find(']') + 1, 200));
}

}  // namespace umiak::pir
