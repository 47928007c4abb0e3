#include "umiak/kernels/cuda/fused/recorder.h"

#include <map>

#include "umiak/kernels/cuda/holders.h"
#include "umiak/kernels/cuda/walk.h"

namespace umiak::cuda::fused {
namespace {

using Kind = Term::Kind;

/// Throws as a kernel does that the recording backend lacks.
void require(bool holds) {
  if (!holds) Check{"fusion"}.fail(ErrorKind::NotImplemented, "these ops are not one kernel");
}

/// The dtype in which the precompiled kernel computes, given what `visit_holder` takes.
DType holder_of(auto... work) {
  DType holder{};
  visit_holder(work..., [&]<class T>() { holder = dtype_of<T>(); });
  return holder;
}

/// Each term converts its operands and its result as the precompiled kernel does, for its bits.
class Recorder {
 public:
  Recording run(std::span<const FusedOp> ops) && {
    static const Backend kRecording = backend();
    current = this;
    for (const FusedOp& op : ops) {
      out_ = &op.out;
      (*op.run)(kRecording, op.inputs, op.out);
      const Array& target = op.out.is_deferred() ? op.stored : op.out;
      if (target.has_data() && !program_.total) {
        add({Kind::Store, target.dtype(), {term_for(op.out)}, 0, {add_array(target)}});
      }
    }
    if (!program_.total) {
      has_packs_ &= out_->size() % kPack == 0;
      given_.items = out_->size() / width();
    }
    program_.width = width();
    for (Term& term : program_.terms) term.access.repeats &= has_packs_;
    return {std::move(program_), given_, std::move(arrays_)};
  }

 private:
  /// A kernel table has no room for state.
  static inline thread_local Recorder* current = nullptr;

  static Backend backend() {
    Backend table;
    const auto enter = []<auto kMethod, class... Args>(Kernel<void(Args...)>& kernel) {
      kernel.function = [](Args... args) { (current->*kMethod)(args...); };
    };
    enter.operator()<&Recorder::fill>(table.fill);
    enter.operator()<&Recorder::copy>(table.copy);
    enter.operator()<&Recorder::unary>(table.unary);
    enter.operator()<&Recorder::binary>(table.binary);
    enter.operator()<&Recorder::where>(table.where);
    enter.operator()<&Recorder::masked_fill>(table.masked_fill);
    enter.operator()<&Recorder::activate>(table.activate);
    enter.operator()<&Recorder::activate_grad>(table.activate_grad);
    enter.operator()<&Recorder::gather>(table.gather);
    enter.operator()<&Recorder::reduce>(table.reduce);
    return table;
  }

  // An op may make small arrays on the side, such as a mask of its padding. Those are computed now.

  void fill(const Scalar& value, const Array& out) {
    require(!is_term(out));
    kernels().fill(value, out);
  }

  void binary(BinaryOp op, DType dtype, const ArrayOrNumber& x, const ArrayOrNumber& y,
              const Array& out) {
    if (!is_term(out) && !is_term(x) && !is_term(y)) return kernels().binary(op, dtype, x, y, out);
    // Dividing integers may have to raise.
    require(is_inexact(dtype) || (op != BinaryOp::FloorDivide && op != BinaryOp::Remainder));
    const DType type = holder_of(op, dtype);
    assign(out,
           add({Kind::Binary, type, {read(x, type), read(y, type)}, static_cast<uint8_t>(op)}));
  }

  void unary(UnaryOp op, DType dtype, const Array& x, const Array& out) {
    const DType type = holder_of(op, dtype);
    assign(out, add({Kind::Unary, type, {read(x, type)}, static_cast<uint8_t>(op)}));
  }

  void copy(const Array& x, const Array& out) { assign(out, read(x, x.dtype())); }

  void where(const Array& condition, const ArrayOrNumber& x, const ArrayOrNumber& y,
             const Array& out) {
    const DType type = holder_of(out.dtype());
    assign(out,
           add({Kind::Where, type, {read(condition, DType::Bool), read(x, type), read(y, type)}}));
  }

  void masked_fill(const Array& target, const Array& mask, const Array& value) {
    where(mask, value.strided({}, {}), target, target);
  }

  void activate(const Curve& curve, const Array& x, const Array& out) {
    const DType type = compute_dtype(out.dtype());
    trace(curve, {Kind::Curve, type, {read(x, type)}}, out);
  }

  void activate_grad(const Curve& curve, const Array& x, const Array& grad, const Array& out) {
    const DType type = compute_dtype(out.dtype());
    trace(curve, {Kind::CurveSlope, type, {read(x, type), read(grad, type)}}, out);
  }

  void trace(const Curve& curve, Term term, const Array& out) {
    term.op = static_cast<uint8_t>(curve.form);
    term.access.number = add_numbers({curve.slope, curve.low, curve.high}, DType::Float64);
    assign(out, add(term));
  }

  void gather(const Array& table, const Selector& where, const Array& out) {
    require(where.axis == 0 && where.indices.size() == 1 && !is_term(table) &&
            !is_term(where.indices[0]));
    const Array& index = where.indices[0];
    const int rank = index.rank();
    const Dims still = Dims::filled(out.rank(), 0);
    const uint8_t rows =
        read(index.strided(out.shape(), still.splice(0, rank, index.strides())), DType::Int64);
    Access access = add_walk(
        table.strided(out.shape(), still.splice(rank, out.rank(), table.strides().erase(0))));
    has_packs_ &= access.repeats || table.stride(0) % kPack == 0;
    const int64_t height = table.shape(0);
    access.number = add_numbers({height, table.stride(0), where.wraps ? height : 0}, DType::Int64);
    assign(out, add({Kind::Lookup, table.dtype(), {rows}, 0, access}));
  }

  /// Takes sums over neighbouring axes, where one team for each result keeps the GPU busy.
  void reduce(Reduction kind, const Array& x, const Dims& axes, const Array& out) {
    // Past the second number a float32 sum would lose precision.
    constexpr int64_t kFewTerms = 32;
    constexpr int64_t kMostTerms = 2048;
    require(kind == Reduction::Sum && x.is_deferred());
    int64_t length = 1;
    int64_t inner = 1;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (x.shape(axis) == 1) continue;
      require(!axes.contains(axis) || inner == 1);
      if (axes.contains(axis)) length *= x.shape(axis);
      if (!axes.contains(axis) && length > 1) inner *= x.shape(axis);
    }
    const bool is_across = inner > 1;
    int64_t& packed = is_across ? inner : length;
    has_packs_ &= packed % kPack == 0;
    packed /= width();

    const int team = is_across ? 1 : std::min(team_for(length, kReadAhead), kWarp);
    given_.items = x.size() / width() / length;
    given_.team_bits = std::countr_zero(static_cast<unsigned>(team));
    given_.length = length;
    given_.inner = Divisor(inner);
    require(length / team <= std::clamp(given_.items * team / kWarp, kFewTerms, kMostTerms));
    const DType type = is_floating(x.dtype()) ? compute_dtype(x.dtype()) : DType::Int64;
    add({Kind::Cast, type, {term_for(x)}});
    require(!is_complex(out.dtype()));
    program_.total = {out.dtype(), {add_array(out)}, is_across};
  }

  int width() const { return has_packs_ ? kPack : 1; }

  bool is_term(const ArrayOrNumber& x) const {
    return x.array != nullptr && (x.array->is_deferred() || x.array->storage() == out_->storage());
  }

  uint8_t term_for(const Array& x) const {
    const auto found = terms_.find(x.storage().get());
    require(found != terms_.end() && x.is_contiguous());
    return found->second;
  }

  uint8_t read(const ArrayOrNumber& x, DType dtype) {
    if (is_term(x)) return cast(term_for(*x.array), dtype);
    if (x.array != nullptr) return cast(load(x.array->broadcast_to(out_->shape())), dtype);
    return add({Kind::Number, dtype, {}, 0, {.number = add_numbers({x.number}, dtype)}});
  }

  /// Ops that read the same elements share a term.
  uint8_t load(const Array& x) {
    for (const auto& [other, term] : loads_) {
      if (other.data() == x.data() && other.dtype() == x.dtype() && other.shape() == x.shape() &&
          other.strides() == x.strides()) {
        return term;
      }
    }
    return loads_.emplace_back(x, add({Kind::Load, x.dtype(), {}, 0, add_walk(x)})).second;
  }

  uint8_t cast(uint8_t term, DType dtype) {
    return program_.terms[term].dtype == dtype ? term : add({Kind::Cast, dtype, {term}});
  }

  void assign(const Array& out, uint8_t term) {
    require(out.storage() == out_->storage());
    terms_[out.storage().get()] = cast(term, out.dtype());
  }

  uint8_t add(const Term& term) {
    require(!is_complex(term.dtype) && program_.terms.size() <= UINT8_MAX);
    program_.terms.push_back(term);
    return static_cast<uint8_t>(program_.terms.size() - 1);
  }

  uint8_t add_array(const Array& x) {
    require(arrays_.size() < given_.arrays.size());
    given_.arrays[arrays_.size()] = pointer(x);
    arrays_.push_back(x);
    return static_cast<uint8_t>(arrays_.size() - 1);
  }

  /// For an array of the shape of the op's result.
  Access add_walk(const Array& x) {
    const Walk<1> walk(x.shape(), {x.strides()});
    const auto& [size, steps] = walk.axes[0];
    const Access access{add_array(x), axes_, static_cast<uint8_t>(walk.rank), 0, steps[0] == 0};
    const auto bytes = static_cast<uintptr_t>(std::min<int64_t>(kPack * x.item_size(), 16));
    has_packs_ &= size.value() % kPack == 0 &&
                  (access.repeats || (steps[0] == 1 && walk.is_multiple(0, kPack, 1) &&
                                      reinterpret_cast<uintptr_t>(x.data()) % bytes == 0));
    require(axes_ + walk.rank <= std::ssize(given_.axes));
    for (int axis = 0; axis < walk.rank; ++axis) {
      given_.axes[axes_++] = {walk.axes[axis].size, walk.axes[axis].strides[0]};
    }
    return access;
  }

  uint8_t add_numbers(std::initializer_list<Scalar> numbers, DType dtype) {
    require(!is_complex(dtype) && numbers_ + numbers.size() <= given_.numbers.size());
    const uint8_t first = numbers_;
    for (const Scalar& number : numbers) number.store(&given_.numbers[numbers_++], dtype);
    return first;
  }

  Program program_{};
  Arguments given_;
  std::vector<Array> arrays_;
  uint8_t axes_ = 0;
  uint8_t numbers_ = 0;
  /// Whether every array so far can be read in packs.
  bool has_packs_ = true;
  /// The result of the op that is running.
  const Array* out_ = nullptr;
  /// The latest term for each result.
  std::map<const Storage*, uint8_t> terms_;
  std::vector<std::pair<Array, uint8_t>> loads_;
};

}  // namespace

std::optional<Recording> record(std::span<const FusedOp> ops) {
  try {
    return Recorder().run(ops);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotImplemented) throw;
    return std::nullopt;
  }
}

}  // namespace umiak::cuda::fused
