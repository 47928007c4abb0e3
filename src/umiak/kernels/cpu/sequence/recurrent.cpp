#include "umiak/core/parallel.h"
#include "umiak/kernels/backend.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/packed.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/sequence/recurrent.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/lanes-inl.h"
#include "umiak/kernels/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// Gates for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 12;
/// From this many steps on, packing the recurrent weight pays for itself.
constexpr int64_t kFewestStepsToPack = 4;

/// The same lanes of several vectors of `units` elements that lie one after the other.
template <class T, class At>
struct Slots {
  At at;
  int64_t units;

  HWY_INLINE Vector<T> get(const T* slots, int64_t slot = 0) const {
    return at.load(slots + slot * units);
  }
  HWY_INLINE void put(Vector<T> v, T* slots, int64_t slot = 0) const {
    at.store(v, slots + slot * units);
  }
  HWY_INLINE void put_all(std::initializer_list<Vector<T>> vectors, T* slots) const {
    for (const Vector<T>& v : vectors) at.store(v, std::exchange(slots, slots + units));
  }
};

/// One step of one sequence.
template <class T>
struct Step {
  const T* drive;
  const T* feedback;
  T* hidden;
  T* memory;
  T* trace;

  HWY_INLINE void advance(CellKind kind, auto s) const {
    const Tag<T> d;
    const auto sum = [&](int gate) HWY_ATTR { return s.get(drive, gate) + s.get(feedback, gate); };
    const Vector<T> before = s.get(hidden);
    if (kind == CellKind::Lstm) {
      const Vector<T> input = sigmoid(d, sum(0));
      const Vector<T> forget = sigmoid(d, sum(1));
      const Vector<T> candidate = tanh(d, sum(2));
      const Vector<T> output = sigmoid(d, sum(3));
      const Vector<T> old = s.get(memory);
      const Vector<T> kept = hn::MulAdd(forget, old, input * candidate);
      const Vector<T> shown = tanh(d, kept);
      s.put_all({before, input, forget, candidate, output, old, shown}, trace);
      s.put(kept, memory);
      s.put(output * shown, hidden);
    } else if (kind == CellKind::Gru) {
      const Vector<T> reset = sigmoid(d, sum(0));
      const Vector<T> update = sigmoid(d, sum(1));
      const Vector<T> echo = s.get(feedback, 2);
      const Vector<T> candidate = tanh(d, hn::MulAdd(reset, echo, s.get(drive, 2)));
      s.put_all({before, reset, update, candidate, echo}, trace);
      s.put(hn::MulAdd(before - candidate, update, candidate), hidden);
    } else {
      const Vector<T> total = sum(0);
      const Vector<T> after =
          kind == CellKind::Tanh ? tanh(d, total) : hn::IfThenZeroElse(total < hn::Zero(d), total);
      s.put_all({before, after}, trace);
      s.put(after, hidden);
    }
  }
};

/// The gradient of one step of one sequence, but for the part that passes through the weight.
template <class T>
struct StepBack {
  const T* trace;
  const T* out;
  T* hidden;
  T* memory;
  T* drive;
  T* feedback;

  HWY_INLINE static Vector<T> sigmoid_slope(Vector<T> y) { return hn::NegMulAdd(y, y, y); }
  HWY_INLINE static Vector<T> tanh_slope(Vector<T> y) { return hn::NegMulAdd(y, y, splat<T>(1)); }

  HWY_INLINE void retreat(CellKind kind, auto s) const {
    const Vector<T> zero = splat<T>(0);
    const Vector<T> grad = s.get(hidden) + s.get(out);
    s.put(zero, hidden);
    if (kind == CellKind::Lstm) {
      const Vector<T> input = s.get(trace, 1);
      const Vector<T> forget = s.get(trace, 2);
      const Vector<T> candidate = s.get(trace, 3);
      const Vector<T> output = s.get(trace, 4);
      const Vector<T> old = s.get(trace, 5);
      const Vector<T> shown = s.get(trace, 6);
      const Vector<T> kept = hn::MulAdd(grad * output, tanh_slope(shown), s.get(memory));
      s.put_all({kept * candidate * sigmoid_slope(input), kept * old * sigmoid_slope(forget),
                 kept * input * tanh_slope(candidate), grad * shown * sigmoid_slope(output)},
                drive);
      s.put(kept * forget, memory);
    } else if (kind == CellKind::Gru) {
      const Vector<T> reset = s.get(trace, 1);
      const Vector<T> update = s.get(trace, 2);
      const Vector<T> candidate = s.get(trace, 3);
      const Vector<T> to_candidate = hn::NegMulAdd(grad, update, grad) * tanh_slope(candidate);
      const Vector<T> to_reset = to_candidate * s.get(trace, 4) * sigmoid_slope(reset);
      const Vector<T> to_update = grad * (s.get(trace) - candidate) * sigmoid_slope(update);
      s.put_all({to_reset, to_update, to_candidate}, drive);
      s.put_all({to_reset, to_update, to_candidate * reset}, feedback);
      s.put(grad * update, hidden);
    } else {
      const Vector<T> after = s.get(trace, 1);
      s.put(kind == CellKind::Tanh ? grad * tanh_slope(after)
                                   : hn::IfThenElseZero(after > zero, grad),
            drive);
    }
  }
};

/// Calls `body` with the Slots that cover `units`.
template <class T, class Body>
HWY_INLINE void for_slots(int64_t units, const Body& body) {
  for_vectors<T>(units, [&]<class At>(At at) HWY_ATTR { body(Slots<T, At>{at, units}); });
}

/// The vector at [first, second] of a contiguous array of rank 3.
template <class T>
T* row(const Array& x, int64_t first, int64_t second) {
  return x.data<T>() + (first * x.shape(1) + second) * x.shape(2);
}

template <class T>
void recur_as(Recurrence how, const Array& drive, const Array& weight, const Array& bias,
              const Array& lengths, const Array& state, const Array& out, const Array& trace) {
  const Backend& on = backend_for(out.place());
  const auto [steps, batch, units] = std::array{out.shape(0), out.shape(1), out.shape(2)};
  const Array columns = on.copy_of(weight.move_axis(0, 1));
  const Array feedback({{1, batch, drive.shape(2)}, out.dtype()}, out.place());
  std::optional<packed::Weights> panels;
  if (std::is_same_v<T, float> && steps >= kFewestStepsToPack && out.size() > 0) {
    panels = packed::pack(on.reshape(columns, columns.shape().insert(0, 1)), on.contiguous(bias));
  }
  for (int64_t done = 0; done < steps; ++done) {
    const int64_t t = how.reverse ? steps - 1 - done : done;
    if (panels) {
      packed::multiply(state.select(0, 0), *panels, {}, nullptr, feedback);
    } else {
      on.matmul(state.select(0, 0), columns, &bias, feedback.select(0, 0));
    }
    parallel_for(
        batch, grain_for(kGrain, drive.shape(2)), [&](int64_t begin, int64_t end) HWY_ATTR {
          for (int64_t n = begin; n < end; ++n) {
            const Step<T> step{row<T>(drive, t, n), row<T>(feedback, 0, n), row<T>(state, 0, n),
                               row<T>(state, how.states() - 1, n), row<T>(trace, t, n)};
            if (t >= lengths.data<int64_t>()[n]) {
              std::fill_n(step.trace, trace.shape(2), 0);
              std::fill_n(row<T>(out, t, n), units, 0);
              continue;
            }
            for_slots<T>(units, [&](auto s) HWY_ATTR { step.advance(how.kind, s); });
            std::copy_n(step.hidden, units, row<T>(out, t, n));
          }
        });
  }
}

template <class T>
void recur_grad_as(Recurrence how, const Array& trace, const Array& weight, const Array& lengths,
                   const Array& out, const Array& state, const Array& drive,
                   const Array& feedback) {
  const Backend& on = backend_for(out.place());
  const auto [steps, batch, units] = std::array{out.shape(0), out.shape(1), out.shape(2)};
  const Array hidden = state.select(0, 0);
  const Array through_weight(hidden.spec(), out.place());
  for (int64_t done = 0; done < steps; ++done) {
    const int64_t t = how.reverse ? done : steps - 1 - done;
    parallel_for(batch, grain_for(kGrain, units), [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t n = begin; n < end; ++n) {
        const StepBack<T> step{row<T>(trace, t, n), row<T>(out, t, n),
                               row<T>(state, 0, n), row<T>(state, how.states() - 1, n),
                               row<T>(drive, t, n), row<T>(feedback, t, n)};
        if (t >= lengths.data<int64_t>()[n]) {
          std::fill_n(step.drive, drive.shape(2), 0);
          std::fill_n(step.feedback, drive.shape(2), 0);
          continue;
        }
        for_slots<T>(units, [&](auto s) HWY_ATTR { step.retreat(how.kind, s); });
      }
    });
    on.matmul(feedback.select(0, t), weight, nullptr, through_weight);
    on.binary(BinaryOp::Add, out.dtype(), hidden, through_weight, hidden);
  }
}

void recur(Recurrence how, const Array& drive, const Array& weight, const Array& bias,
           const Array& lengths, const Array& state, const Array& out, const Array& trace) {
  const auto run = out.dtype() == DType::Float32 ? recur_as<float> : recur_as<double>;
  run(how, copies().contiguous(drive), weight, bias, copies().contiguous(lengths), state, out,
      trace);
}

void recur_grad(Recurrence how, const Array& trace, const Array& weight, const Array& lengths,
                const Array& out, const Array& state, const Array& drive, const Array& feedback) {
  const auto run = out.dtype() == DType::Float32 ? recur_grad_as<float> : recur_grad_as<double>;
  run(how, copies().contiguous(trace), copies().contiguous(weight), copies().contiguous(lengths),
      copies().contiguous(out), state, drive, feedback);
}

/// Calls `body(the row's first element, slots)` for each vector of `hidden`.
template <class T, class Body>
HWY_INLINE void for_units(const Array& hidden, const Body& body) {
  const int64_t units = hidden.shape(1);
  parallel_for(hidden.shape(0), grain_for(kGrain, units), [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t n = begin; n < end; ++n) {
      for_slots<T>(units, [&](auto s) HWY_ATTR { body(n * units, s); });
    }
  });
}

template <class T>
void open_gru_as(const Array& drive, const Array& hidden, const Array& gates) {
  for_units<T>(hidden, [&](int64_t first, auto s) HWY_ATTR {
    T* own = gates.data<T>() + 2 * first;
    const auto gate = [&](int which) HWY_ATTR {
      return sigmoid(Tag<T>(), s.get(own, which) + s.get(drive.data<T>() + 3 * first, which));
    };
    s.put_all({gate(0), gate(1) * s.get(hidden.data<T>() + first)}, own);
  });
}

template <class T>
void close_gru_as(const Array& drive, const Array& hidden, const Array& gates, bool keeps_old,
                  const Array& out) {
  for_units<T>(hidden, [&](int64_t first, auto s) HWY_ATTR {
    T* own = out.data<T>() + first;
    Vector<T> from = s.get(hidden.data<T>() + first);
    Vector<T> to = tanh(Tag<T>(), s.get(own) + s.get(drive.data<T>() + 3 * first, 2));
    if (keeps_old) std::swap(from, to);
    s.put(hn::MulAdd(s.get(gates.data<T>() + 2 * first), to - from, from), own);
  });
}

void open_gru(const Array& drive, const Array& hidden, const Array& gates) {
  (gates.dtype() == DType::Float32 ? open_gru_as<float> : open_gru_as<double>)(drive, hidden,
                                                                               gates);
}

void close_gru(const Array& drive, const Array& hidden, const Array& gates, bool keeps_old,
               const Array& out) {
  const auto run = out.dtype() == DType::Float32 ? close_gru_as<float> : close_gru_as<double>;
  run(drive, hidden, gates, keeps_old, out);
}

}  // namespace

void install_recurrent(RecurrentKernels& table) {
  table.recur.function = recur;
  table.recur_grad.function = recur_grad;
  table.open_gru.function = open_gru;
  table.close_gru.function = close_gru;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_recurrent);

void install(RecurrentKernels& table) { HWY_DYNAMIC_DISPATCH(install_recurrent)(table); }

}  // namespace umiak::cpu
#endif
