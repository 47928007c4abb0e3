#include "umiak/formats/pir_writer/document.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace umiak::pir_writer {
namespace {

using Json = nlohmann::json;

/// Paddle widens some attributes with each version. These are Paddle 3.3's.
constexpr int kVersion = 4;

Json tagged(std::string_view kind, Json data) { return {{"#", kind}, {"D", std::move(data)}}; }

Json real(std::string_view kind, double value) {
  if (std::isfinite(value)) return tagged(kind, value);
  return {{"#", kind}, {"VD", std::isnan(value) ? "NaN" : value > 0 ? "INF" : "-INF"}};
}

Json list_of(const Dims& dims) { return std::vector<int64_t>(dims.begin(), dims.end()); }

Json encode(bool value) { return tagged("0.a_bool", value); }
Json encode(int32_t value) { return tagged("0.a_i32", value); }
Json encode(int64_t value) { return tagged("0.a_i64", value); }
Json encode(float value) { return real("0.a_f32", value); }
Json encode(double value) { return real("0.a_f64", value); }
Json encode(const std::string& value) { return tagged("0.a_str", value); }
Json encode(DType value) { return tagged("1.a_dtype", dtype_name(value)); }
Json encode(const Dims& value) { return tagged("1.a_intarray", list_of(value)); }

/// Any place but the CPU stands for wherever the program runs.
Json encode(Place value) {
  return tagged("1.a_place", Json::array({value.is_cpu() ? 1 : 0, 0, ""}));
}

template <class Item>
Json encode(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item item : items) list.push_back(encode(item));
  return tagged("0.a_array", std::move(list));
}

Json named(std::string_view name, Json value) { return {{"N", name}, {"AT", std::move(value)}}; }

Json type_of(const Spec& spec) {
  constexpr std::array<const char*, kDTypeCount> kElements{
      "bool", "ui8", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "c64", "c128"};
  const Json element{{"#", std::string("0.t_") + kElements[static_cast<size_t>(spec.dtype)]}};
  return tagged("0.t_dtensor",
                Json::array({element, list_of(spec.shape), "NCHW", Json::array(), 0}));
}

Json type_of(const std::vector<Spec>& specs) {
  Json list = Json::array();
  for (const Spec& spec : specs) list.push_back(type_of(spec));
  return tagged("0.t_vec", std::move(list));
}

Json type_of(const ArrayOf& array) {
  const Json item = type_of(array.item)["D"];
  return tagged("1.t_dense_tensor_array", Json::array({item[0], item[1], item[2]}));
}

Json declare(const char* key, const Value& value) {
  return {{key, value.id},
          {"TT", std::visit([](const auto& type) { return type_of(type); }, value.type)}};
}

/// Its flags say: not distributed, a parameter, clipped; then persistable, stopping, trainable.
Json parameter(const Op& op) {
  const Value& value = op.results[0];
  const int stops = value.stop_gradient ? 1 : 0;
  return {{"#", "p"},
          {"A", Json::array({0, 1, 1, std::get<std::string>(op.settings[0].second)})},
          {"O", declare("%", value)},
          {"OA", Json::array({1, stops, 1 - stops})},
          {"DA", Json::array()},
          {"QA", Json::array()}};
}

/// Paddle has a `split` in two dialects, so that of lists goes by another name here.
std::string qualified(const std::string& name) {
  if (name == "combine") return "0.combine";
  if (name == "unpack") return "0.split";
  // The dialect of custom ops.
  if (name == "table_lookup" || name == "ragged_operator" || name == "inherit_lod")
    return "3.umiak_" + name;
  return (name == "yield" ? "2." : "1.") + name;
}

class Encoder {
 public:
  Json region(const Region& region) {
    const std::string number = std::to_string(regions_++);
    Json block{{"#", "block_" + number}, {"args", Json::array()}, {"ops", Json::array()}};
    for (const Value& value : region.arguments) block["args"].push_back(declare("#", value));
    for (const Op& inner : region.ops) {
      block["ops"].push_back(inner.name == "parameter" ? parameter(inner) : op(inner));
    }
    return {{"#", "region_" + number}, {"blocks", Json::array({std::move(block)})}};
  }

 private:
  Json op(const Op& op) {
    Json out{{"#", qualified(op.name)}};
    for (const char* key : {"I", "A", "O", "OA"}) out[key] = Json::array();
    for (const ValueId id : op.operands) out["I"].push_back({{"%", id}});
    for (const auto& [name, setting] : op.settings) {
      out["A"].push_back(
          named(name, std::visit([](const auto& value) { return encode(value); }, setting)));
    }
    std::vector<bool> stops;
    for (const Value& value : op.results) {
      out["O"].push_back(declare("%", value));
      stops.push_back(value.stop_gradient);
    }
    if (op.name == "fetch") out["OA"].push_back(named("persistable", encode(std::vector{true})));
    if (!stops.empty()) out["OA"].push_back(named("stop_gradient", encode(stops)));
    for (const Region& inner : op.regions) out["regions"].push_back(region(inner));
    return out;
  }

  int regions_ = 0;
};

}  // namespace

std::string to_json(const Region& program) {
  const Json file{{"base_code", {{"magic", "pir"}, {"trainable", true}, {"version", kVersion}}},
                  {"program", {{"regions", Json::array({Encoder().region(program)})}}}};
  return file.dump();
}

}  // namespace umiak::pir_writer
