#include "umiak/formats/tensor_stream.h"

#include <bit>

#include "umiak/core/host_vector.h"
#include "umiak/formats/description.h"
#include "umiak/kernels/backend.h"

namespace umiak {
namespace {

static_assert(std::endian::native == std::endian::little);

class StreamReader {
 public:
  StreamReader(const Check& check, std::string_view bytes) : check_(check), rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }

  Tensor tensor() {
    expect_version();
    Lod lod;
    for (auto levels = number<uint64_t>(); levels > 0; --levels) lod.push_back(level());
    Tensor out = body();
    const Spec& spec = out.spec();
    if (lod.empty()) return out;
    if (const auto fault = lod_fault(lod, spec.shape.empty() ? -1 : spec.shape[0])) {
      check_.fail(ErrorKind::Value, "it has a malformed LoD: ", *fault);
    }
    out.set_lod(std::make_shared<const Lod>(std::move(lod)));
    return out;
  }

  Tensor selected_rows() {
    expect_version();
    const auto count = number<uint64_t>();
    const Array rows = host_vector(integers(take(std::min(count, UINT64_MAX / 8) * 8)));
    const auto height = number<int64_t>();
    const Tensor values = body();
    check_.value(height >= 0 && values.rank() > 0 && values.shape(0) >= rows.size(), "it has ",
                 rows.size(), " rows, a height of ", height, " and a value of shape ",
                 values.shape());
    return Tensor(SelectedRows{rows, values.array(), height});
  }

 private:
  Tensor body() {
    expect_version();
    const Spec spec = parse_spec(check_, take(number<uint32_t>()));
    check_.value(!spec.shape.contains(kUnknown), "it has a tensor with a negative size");
    const std::string_view elements = take(bytes_of(spec));
    Tensor out(spec, Place{});
    if (spec.dtype == DType::Bool) {
      // Paddle keeps whichever byte NumPy had for true, and kernels count on 1.
      std::ranges::transform(elements, out.array().data<char>(), [](char c) { return c != 0; });
    } else {
      std::ranges::copy(elements, out.array().data<char>());
    }
    return out;
  }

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
    return integers(bytes);
  }

  static std::vector<int64_t> integers(std::string_view bytes) {
    std::vector<int64_t> offsets(bytes.size() / sizeof(int64_t));
    std::ranges::copy(bytes, reinterpret_cast<char*>(offsets.data()));
    return offsets;
  }

  Check check_;
  std::string_view rest_;
};

template <class T>
void put(std::string& out, std::span<T> values) {
  out.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

template <class T>
void put(std::string& out, T value) {
  put(out, std::span(&value, 1));
}

}  // namespace

Tensors read_tensor_streams(const Check& check, std::string_view bytes,
                            const std::vector<bool>& are_sparse) {
  Tensors tensors;
  for (StreamReader reader(check, bytes); !reader.is_done();) {
    const bool is_sparse = tensors.size() < are_sparse.size() && are_sparse[tensors.size()];
    tensors.push_back(is_sparse ? reader.selected_rows() : reader.tensor());
  }
  return tensors;
}

std::string tensor_stream(const Tensor& x) {
  constexpr uint32_t kVersion = 0;
  std::string out;
  put(out, kVersion);
  if (x.is_sparse()) {
    const Array rows = on_host(x.sparse().rows, DType::Int64);
    put(out, rows.size());
    put(out, integers_of(rows));
    put(out, x.sparse().height);
  } else {
    const Lod lod = x.lod() ? *x.lod() : Lod();
    put(out, uint64_t{lod.size()});
    for (const std::vector<int64_t>& level : lod) {
      put(out, uint64_t{level.size() * sizeof(int64_t)});
      put(out, std::span(level));
    }
  }
  const Array values = on_host(x.array(), x.dtype());
  const std::string spec = serialize_spec(values.spec());
  put(out, kVersion);
  put(out, static_cast<uint32_t>(spec.size()));
  out += spec;
  put(out, std::span(values.data(), static_cast<size_t>(values.byte_size())));
  return out;
}

}  // namespace umiak
