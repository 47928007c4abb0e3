#include "umiak/formats/tensor_stream.h"

#include <bit>
#include <protozero/pbf_reader.hpp>

namespace umiak {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array<std::pair<int, DType>, kDTypeCount> kDTypeCodes{{
    {0, DType::Bool},
    {1, DType::Int16},
    {2, DType::Int32},
    {3, DType::Int64},
    {4, DType::Float16},
    {5, DType::Float32},
    {6, DType::Float64},
    {20, DType::UInt8},
    {21, DType::Int8},
    {22, DType::BFloat16},
    {23, DType::Complex64},
    {24, DType::Complex128},
}};

class StreamReader {
 public:
  StreamReader(const Check& check, std::string_view bytes) : check_(check), rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }

  Tensor tensor() {
    expect_version();
    Lod lod;
    for (auto levels = number<uint64_t>(); levels > 0; --levels) lod.push_back(level());
    expect_version();
    const Spec spec = description(take(number<uint32_t>()));
    const std::string_view elements = take(bytes_of(spec));
    Tensor out(spec, Place{});
    std::ranges::copy(elements, out.array().data<char>());
    if (lod.empty()) return out;
    if (const auto fault = lod_fault(lod, spec.shape.empty() ? -1 : spec.shape[0])) {
      check_.fail(ErrorKind::Value, "it has a malformed LoD: ", *fault);
    }
    out.set_lod(std::make_shared<const Lod>(std::move(lod)));
    return out;
  }

 private:
  uint64_t bytes_of(const Spec& spec) const {
    int64_t bytes = item_size(spec.dtype);
    for (const int64_t size : spec.shape) {
      check_.value(!__builtin_mul_overflow(bytes, size, &bytes), "it has a tensor of shape ",
                   spec.shape, ", which is too large");
    }
    return static_cast<uint64_t>(bytes);
  }

  std::string_view take(uint64_t count) {
    check_.value(count <= rest_.size(), "it is truncated, or is not a file of tensors");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <class T>
  T number() {
    T value;
    std::ranges::copy(take(sizeof(T)), reinterpret_cast<char*>(&value));
    return value;
  }

  void expect_version() { check_.value(number<uint32_t>() == 0, "it is not a file of tensors"); }

  std::vector<int64_t> level() {
    const std::string_view bytes = take(number<uint64_t>());
    check_.value(bytes.size() % sizeof(int64_t) == 0, "it has a LoD level of ", bytes.size(),
                 " bytes");
    std::vector<int64_t> offsets(bytes.size() / sizeof(int64_t));
    std::ranges::copy(bytes, reinterpret_cast<char*>(offsets.data()));
    return offsets;
  }

  /// From a TensorDesc message.
  Spec description(std::string_view bytes) const try {
    using protozero::tag_and_type;
    constexpr auto kVarint = protozero::pbf_wire_type::varint;
    int code = -1;
    Shape shape;
    for (protozero::pbf_reader message(bytes.data(), bytes.size()); message.next();) {
      if (message.tag_and_type() == tag_and_type(1, kVarint)) {
        code = message.get_enum();
      } else if (message.tag_and_type() == tag_and_type(2, kVarint)) {
        check_.value(shape.rank() < kMaxRank, "it has a tensor of more than ", kMaxRank, " axes");
        shape.push_back(message.get_int64());
        check_.value(shape.back() >= 0, "it has a tensor with a negative size");
      } else {
        message.skip();
      }
    }
    const auto* known = std::ranges::find(kDTypeCodes, code, &std::pair<int, DType>::first);
    check_.value(known != kDTypeCodes.end(), "it has a tensor of the unknown type ", code);
    return {shape, known->second};
  } catch (const protozero::exception&) {
    check_.fail(ErrorKind::Value, "a tensor's description is damaged");
  }

  Check check_;
  std::string_view rest_;
};

}  // namespace

Tensors read_tensor_streams(const Check& check, std::string_view bytes) {
  Tensors tensors;
  for (StreamReader reader(check, bytes); !reader.is_done();) tensors.push_back(reader.tensor());
  return tensors;
}

}  // namespace umiak
