#pragma once

// `call(op, inputs...)` is the one road from an op's definition to its result. It runs the op or
// records it in a program, and enters it in the backward graph. An op runs on a GPU if any of its
// inputs lies on one, and the others are copied there.
//
// An op is a struct of its attributes. Its inputs are Tensors, of which the last may be a
// TensorList. It has:
//
//   static constexpr std::string_view name;    Or a member, if one struct serves several names.
//   Spec infer(inputs...) const;     Checks the arguments. Sizes may be kUnknown. An op of several
//                                    outputs returns Specs, and one of none returns void.
//   UMIAK_FIELDS(members...)         If it has any. An op that only kernels' callers make, from
//                                    values, has `static constexpr bool needs_values = true`.
//
// and one of these, in which a Tensor input arrives as an Array:
//
//   void run(const Backend&, arrays..., const Array& out) const;    With Specs, `Arrays outs`.
//   Array make(const Backend&, arrays...) const;                    Allocates for itself, as its
//                                                                   shape depends on data. With
//                                                                   Specs, it returns Arrays.
//   Array view(const Backend&, const Array& x) const;               May share x's memory.
//   void update(const Backend&, const Array& x, arrays...) const;   Writes to x, after all checks.
//                                                                   `call` hands it a copy, and
//                                                                   `call_in_place` x itself.
//   Tensor expand(inputs...) const;                                 A composition that a program
//                                                                   records whole. It may take
//                                                                   SelectedRows, and return
//                                                                   Tensors or void as infer does.
//                                                                   One that returns void writes to
//                                                                   its inputs, which stay put.
//
// It may also have:
//
//   Grads backward(const Tensor& grad, const Saved&) const;   The rule, in public ops, given the
//                                                             first output's gradient; or, with
//                                                             `const Grads&`, all of them.
//   void add_backward(grad, saved, const Tensor& total) const;    Adds the first input's gradient
//                                                             to `total`, if that is mostly zeros
//                                                             and all that the rule gives.
//   static constexpr Keep keep;  or  Keep keep_for(const Saved&) const;    What the rule reads.
//   static constexpr bool keeps_lod = true;                   Its rows are those of an input.
//   static constexpr bool follows_layout = true;              Its `out` may be channels-last.
//   static constexpr Fusion fusion;  or  Fusion fusion_for(inputs...) const;    How `run` divides.
//   static constexpr bool views_all = true;                   Its view starts where x does and
//                                                             covers it, so x may be deferred.
//   static constexpr bool takes_deferred = true;              So may what `update` reads, or a
//   `run`
//                                                             of several outputs.
//   Op for_test() const;                                      What a clone for testing runs.

#include <array>
#include <concepts>
#include <type_traits>

#include "umiak/dispatch/fusion/fusion.h"
#include "umiak/dispatch/grad_node.h"
#include "umiak/dispatch/layout.h"
#include "umiak/dispatch/mode.h"
#include "umiak/dispatch/profile.h"
#include "umiak/dispatch/recorder.h"
#include "umiak/dispatch/tensor.h"
#include "umiak/kernels/backend.h"

namespace umiak {

using Specs = std::vector<Spec>;
using Arrays = std::vector<Array>;

template <class Op, class... Inputs>
using Inferred = decltype(std::declval<const Op&>().infer(std::declval<const Inputs&>()...));

/// A Tensor for a Spec, Tensors for Specs, and void for void.
template <class Op, class... Inputs>
using Result =
    std::conditional_t<std::same_as<Inferred<Op, Inputs...>, Spec>, Tensor,
                       std::conditional_t<std::is_void_v<Inferred<Op, Inputs...>>, void, Tensors>>;

template <class Op, class... Inputs>
Result<Op, Inputs...> call(const Op& op, const Inputs&... inputs);

namespace detail {

using Flat = std::span<const Tensor* const>;

Recorder* recorder_for(Flat inputs);
Tensors record(Recorder& recorder, DeferredCall call, Flat inputs, std::span<const Spec> outputs);
Place place_of(Flat inputs);
bool has_strays(Flat inputs, Place place);
Tensors gathered_on(Place place, Flat inputs);
void require_dense(std::string_view op, Flat inputs);
bool needs_node(Flat inputs);
void attach(const std::shared_ptr<GradNode>& node, Keep keep, TensorList outputs);
void inherit_lod(Flat inputs, const Tensor& output);
void fill_missing(Grads& grads, const GradNode& node);
void check_writable(const Check& check, const Tensor& target);

template <class... Inputs>
auto flatten(const Inputs&... inputs) {
  if constexpr ((std::same_as<Inputs, Tensor> && ...)) {
    return std::array<const Tensor*, sizeof...(Inputs)>{&inputs...};
  } else {
    std::vector<const Tensor*> flat;
    const auto add = [&]<class Input>(const Input& input) {
      if constexpr (std::same_as<Input, Tensor>) {
        flat.push_back(&input);
      } else {
        for (const Tensor& tensor : input) flat.push_back(&tensor);
      }
    };
    (add(inputs), ...);
    return flat;
  }
}

/// The input at `position`, of type Input, from inputs that were flattened.
template <class Input>
decltype(auto) unflatten(TensorList flat, size_t position) {
  if constexpr (std::same_as<Input, Tensor>) {
    return flat[position];
  } else {
    return flat.subspan(position);
  }
}

inline const Array& data_of(const Tensor& tensor) { return tensor.laid_out(); }
Arrays data_of(TensorList tensors);

/// The same for an op that may take deferred inputs.
template <class Op, class Input>
decltype(auto) operand_for(const Input& input) {
  if constexpr (std::same_as<Input, Tensor> && requires { Op::takes_deferred; }) {
    return input.stored();
  } else {
    return data_of(input);
  }
}

template <class Op>
concept Composite = requires { &Op::expand; };
template <class Op>
concept Differentiable = requires { &Op::backward; };

template <class Op>
class OpNode final : public GradNode {
 public:
  explicit OpNode(Op op) : op_(std::move(op)) {}

  std::string_view name() const override { return op_.name; }

  Grads backward(Grads& grads, const Saved& saved) const override {
    if constexpr (requires { op_.backward(grads, saved); }) {
      fill_missing(grads, *this);
      return op_.backward(grads, saved);
    } else {
      return grads[0].defined() ? op_.backward(grads[0], saved) : Grads{};
    }
  }

  bool reads_a_part() const override {
    return requires { &Op::add_backward; };
  }

  void add_backward(const Tensor& grad, const Saved& saved, const Tensor& total) const override {
    if constexpr (requires { &Op::add_backward; }) op_.add_backward(grad, saved, total);
  }

 private:
  Op op_;
};

template <class Op>
Keep keep_of(const Op& op, const std::shared_ptr<GradNode>& node) {
  if constexpr (requires { Op::keep; }) {
    return Op::keep;
  } else if constexpr (requires { &Op::keep_for; }) {
    return op.keep_for(Saved(node));
  } else {
    return {};
  }
}

template <class Op, class... Inputs>
std::shared_ptr<GradNode> make_node(const Op& op, const Inputs&... inputs) {
  const auto flat = detail::flatten(inputs...);
  std::shared_ptr<GradNode> node = std::make_shared<OpNode<Op>>(op);
  node->link_inputs(flat);
  node->keep_inputs(flat, keep_of(op, node));
  return node;
}

template <class Op, class... Inputs, size_t... Positions>
Tensors replay(const Op& op, [[maybe_unused]] TensorList flat,
               std::index_sequence<Positions...> /*positions*/) {
  const auto run = [&] { return call(op, unflatten<Inputs>(flat, Positions)...); };
  if constexpr (std::is_void_v<decltype(run())>) {
    return (run(), Tensors{});
  } else {
    return Tensors{run()};
  }
}

template <class Op, class... Inputs>
  requires Op::needs_values
Result<Op, Inputs...> defer(Recorder& /*recorder*/, bool /*in_place*/, const Op& op,
                            const Inputs&... /*inputs*/) {
  Check{op.name}.fail(ErrorKind::NotImplemented, "cannot be part of a program");
}

template <class Op, class... Inputs>
[[gnu::cold]] Result<Op, Inputs...> defer(Recorder& recorder, bool in_place, const Op& op,
                                          const Inputs&... inputs) {
  DeferredCall deferred{op.name, {}, {}, Differentiable<Op> || Composite<Op>, in_place};
  add_field(deferred.attributes, {}, op);
  const auto runner = [](const Op& kept) {
    return [kept](TensorList flat) -> Tensors {
      return replay<Op, Inputs...>(kept, flat, std::index_sequence_for<Inputs...>{});
    };
  };
  deferred.run = runner(op);
  if constexpr (requires { op.for_test(); }) deferred.run_for_test = runner(op.for_test());
  if constexpr (std::is_void_v<Inferred<Op, Inputs...>>) {
    op.infer(inputs...);
    record(recorder, std::move(deferred), detail::flatten(inputs...), {});
  } else if constexpr (std::same_as<Inferred<Op, Inputs...>, Spec>) {
    const Spec spec = op.infer(inputs...);
    return Tensor(record(recorder, std::move(deferred), detail::flatten(inputs...), {&spec, 1})[0]);
  } else {
    return record(recorder, std::move(deferred), detail::flatten(inputs...), op.infer(inputs...));
  }
}

template <class Op, class... Inputs>
Tensor room_for_result(const Spec& spec, Place place, const Inputs&... inputs) {
  if constexpr (requires { Op::follows_layout; }) {
    if (place.is_gpu()) return Tensor(laid_out_like(spec, place, detail::flatten(inputs...)));
  }
  return {spec, place};
}

template <class Input>
decltype(auto) tile_of(std::span<const Array> tiles, size_t position) {
  if constexpr (std::same_as<Input, Tensor>) {
    return tiles[position];
  } else {
    return Arrays(tiles.begin() + static_cast<ptrdiff_t>(position), tiles.end());
  }
}

/// Has no data if the op is to run alone.
template <class Op, class... Inputs, size_t... Positions>
[[gnu::noinline]] Array fused(const Op& op, const Spec& spec, Flat flat,
                              std::index_sequence<Positions...> /*positions*/,
                              const Inputs&... inputs) {
  const auto kernel = [op](const Backend& on, std::span<const Array> tiles, const Array& out) {
    op.run(on, tile_of<Inputs>(tiles, Positions)..., out);
  };
  if constexpr (requires { Op::fusion; }) {
    return fuse(op.name, Op::fusion, kernel, flat, spec);
  } else {
    return fuse(op.name, op.fusion_for(inputs...), kernel, flat, spec);
  }
}

inline bool may_fuse(Flat inputs) {
  bool may = FusionGuard::is_on();
  for (const Tensor* input : inputs) may |= input->stored().is_deferred();
  return may;
}

template <class Op, class... Inputs>
Tensor compute(const Op& op, const Spec& spec, Flat flat, Place place, const Inputs&... inputs) {
  if constexpr (requires { Op::fusion; } || requires { &Op::fusion_for; }) {
    if (may_fuse(flat) && is_worth_fusing(spec, flat)) {
      Array out = fused(op, spec, flat, std::index_sequence_for<Inputs...>{}, inputs...);
      if (out.has_data()) return Tensor(std::move(out));
    }
  }
  const Backend& on = backend_for(place);
  if constexpr (requires { &Op::run; }) {
    // Kernels write where they please, unseen by the recipes that might read there.
    const FusionGuard off(false);
    Tensor out = room_for_result<Op>(spec, place, inputs...);
    op.run(on, data_of(inputs)..., out.laid_out());
    return out;
  } else if constexpr (requires { &Op::make; }) {
    const FusionGuard off(false);
    return Tensor(op.make(on, data_of(inputs)...));
  } else {
    return [&](const Tensor& x, const auto&... rest) {
      if constexpr (requires { &Op::view; }) {
        constexpr bool kViewsAll = requires { Op::views_all; };
        Tensor out(op.view(on, kViewsAll && x.is_deferred() ? x.stored() : x.array()));
        if (out.stored().storage() == x.stored().storage()) out.set_view_of(x);
        return out;
      } else {
        const FusionGuard off(false);
        Tensor out(on.copy_of(x.array()));
        op.update(on, out.array(), operand_for<Op>(rest)...);
        return out;
      }
    }(inputs...);
  }
}

template <class Op, class... Inputs>
Tensors compute(const Op& op, const Specs& specs, Flat /*flat*/, Place place,
                const Inputs&... inputs) {
  const FusionGuard off(false);
  Arrays outs;
  if constexpr (requires { &Op::run; }) {
    for (const Spec& spec : specs) outs.emplace_back(spec, place);
    op.run(backend_for(place), operand_for<Op>(inputs)..., outs);
  } else {
    outs = op.make(backend_for(place), data_of(inputs)...);
  }
  return Tensors(outs.begin(), outs.end());
}

inline TensorList as_list(const Tensor& tensor) { return {&tensor, 1}; }
inline TensorList as_list(const Tensors& tensors) { return tensors; }

template <class Op, class... Inputs>
auto evaluate(const Op& op, Flat flat, Place place, const Inputs&... inputs) {
  const Stopwatch timing(Event::Kind::Op, op.name, flat);
  const PlaceGuard here(place);
  if constexpr (Composite<Op>) {
    op.infer(inputs...);
    return op.expand(inputs...);
  } else {
    require_dense(op.name, flat);
    auto out = compute(op, op.infer(inputs...), flat, place, inputs...);
    if constexpr (Differentiable<Op>) {
      if (needs_node(flat)) {
        const std::shared_ptr<GradNode> node = make_node(op, inputs...);
        attach(node, keep_of(op, node), as_list(out));
      }
    }
    return out;
  }
}

}  // namespace detail

template <class Op, class... Inputs>
Result<Op, Inputs...> call(const Op& op, const Inputs&... inputs) {
  const auto flat = detail::flatten(inputs...);
  if (Recorder* recorder = detail::recorder_for(flat)) {
    return detail::defer(*recorder, false, op, inputs...);
  }
  const Place place = detail::place_of(flat);
  if constexpr (!std::is_void_v<Result<Op, Inputs...>>) {
    if (place.is_gpu() && detail::has_strays(flat, place)) {
      Tensors outs = detail::replay<Op, Inputs...>(op, detail::gathered_on(place, flat),
                                                   std::index_sequence_for<Inputs...>{});
      if constexpr (std::same_as<Result<Op, Inputs...>, Tensor>) {
        return outs[0];
      } else {
        return outs;
      }
    }
  }
  if constexpr (requires { Op::keeps_lod; }) {
    auto out = detail::evaluate(op, flat, place, inputs...);
    detail::inherit_lod(flat, detail::as_list(out)[0]);
    return out;
  } else {
    return detail::evaluate(op, flat, place, inputs...);
  }
}

/// Has an op with `update` write to `target`: one node and one version step. Its rule may keep
/// neither the target nor the output. In a program, the target's variable takes a new value.
template <class Op, class... Inputs>
void call_in_place(const Op& op, const Tensor& target, const Inputs&... inputs) {
  const auto flat = detail::flatten(target, inputs...);
  if (Recorder* recorder = detail::recorder_for(flat)) {
    return target.rebind(detail::defer(*recorder, target.is_symbol(), op, target, inputs...));
  }

  const Place place = target.place();
  if (detail::has_strays(flat, place)) {
    const Tensors moved = detail::gathered_on(place, flat);
    return [&]<size_t... Positions>(std::index_sequence<Positions...>) {
      call_in_place(op, target, detail::unflatten<Inputs>(moved, Positions + 1)...);
    }(std::index_sequence_for<Inputs...>{});
  }

  const Check check{op.name};
  const Stopwatch timing(Event::Kind::Op, op.name, flat);
  const PlaceGuard here(detail::place_of(flat));
  detail::require_dense(op.name, flat);
  detail::check_writable(check, target);
  op.infer(target, inputs...);
  Tensor history;
  if (grad_enabled() && is_inexact(target.dtype())) {
    const bool values_need_gradient = detail::needs_node(detail::Flat(flat).subspan(1));
    if (values_need_gradient || target.shares_history()) {
      history = target.history_for_write(check, values_need_gradient);
    }
  }
  const auto node = history.defined() ? detail::make_node(op, history, inputs...) : nullptr;
  target.prepare_write();
  const FusionGuard off(false);
  op.update(backend_for(place), target.array(), detail::operand_for<Op>(inputs)...);
  target.array().storage()->count_write();
  if (node) history.record_write({node});
}

}  // namespace umiak
