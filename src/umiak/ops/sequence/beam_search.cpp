#include "umiak/ops/sequence/beam_search.h"

#include "umiak/core/host_vector.h"
#include "umiak/dispatch/call.h"
#include "umiak/kernels/host/beam_search.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

void check_dtypes(const Check& check, const Hypotheses& given) {
  if (given.ids.defined()) {
    check.type(given.ids.dtype() == DType::Int64, "ids must be int64, got ", given.ids.dtype());
  }
  if (given.scores.defined()) {
    check.type(is_floating(given.scores.dtype()), "scores must be floating, got ",
               given.scores.dtype());
  }
}

/// The LoD of the ids or the scores, or of both if they agree, checked against their `rows`.
const Lod& lod_of(const Check& check, std::string_view what, const Hypotheses& given,
                  int64_t rows) {
  const Lod* of_ids = given.ids.defined() ? given.ids.lod().get() : nullptr;
  const Lod* lod = given.scores.lod() ? given.scores.lod().get() : of_ids;
  if (lod == nullptr || lod->size() != 2) {
    check.fail(ErrorKind::Value, what, " must have a LoD of 2 levels, got ",
               lod == nullptr ? 0 : lod->size());
  }
  check.value(of_ids == nullptr || *of_ids == *lod, "the ids and scores of ", what,
              " have different LoDs");
  if (const std::optional<std::string> fault = lod_fault(*lod, rows)) {
    check.fail(ErrorKind::Value, "the LoD of ", what, " is malformed: ", *fault);
  }
  return *lod;
}

Tensors take(const Hypotheses& from, const host::Picked& picked, const Shape& shape) {
  const Tensor positions(to_place(host_vector(picked.positions), from.ids.place()));
  const auto lod = std::make_shared<const Lod>(picked.lod);
  Tensors taken;
  for (const Tensor& x : {from.ids, from.scores}) {
    taken.push_back(reshape(gather(flatten(x), positions), shape));
    taken.back().set_lod(lod);
  }
  return taken;
}

/// The list holds whichever there are of the prefixes' scores and the candidates' ids.
struct BeamSearch {
  static constexpr std::string_view name = "beam_search";
  BeamOptions options;
  bool has_pre_scores;
  bool has_ids;
  UMIAK_FIELDS(options, has_pre_scores, has_ids)

  std::pair<Hypotheses, Hypotheses> pair_up(const Tensor& pre_ids, const Tensor& scores,
                                            TensorList rest) const {
    return {{pre_ids, has_pre_scores ? rest.front() : Tensor()},
            {has_ids ? rest.back() : Tensor(), scores}};
  }

  Specs infer(const Tensor& pre_ids, const Tensor& scores, TensorList rest) const {
    const Check check{name};
    const auto [prefixes, candidates] = pair_up(pre_ids, scores, rest);
    check.value(options.beam_size >= 1, "beam_size must be at least 1, got ", options.beam_size);
    check.value(options.level == 0 || options.level == 1, "level must be 0 or 1, got ",
                options.level);
    check.value(has_pre_scores || options.is_accumulated,
                "scores that are not accumulated need pre_scores");
    check_dtypes(check, prefixes);
    check_dtypes(check, candidates);
    check.value(scores.rank() == 2 && scores.shape(1) != 0,
                "scores must have a row of candidates for each prefix, got shape ", scores.shape());
    if (has_ids) {
      check.value(agree(candidates.ids.shape(), scores.shape()), "ids have shape ",
                  candidates.ids.shape(), " and scores ", scores.shape());
    }
    for (const Tensor& x : {prefixes.ids, prefixes.scores}) {
      if (!x.defined()) continue;
      check.value(agree(x.size(), scores.shape(0)),
                  "pre_ids and pre_scores must have an element for each of the ", scores.shape(0),
                  " rows of scores, got shape ", x.shape());
    }
    return {
        {{kUnknown, 1}, DType::Int64}, {{kUnknown, 1}, scores.dtype()}, {{kUnknown}, DType::Int32}};
  }

  Tensors expand(const Tensor& pre_ids, const Tensor& scores, TensorList rest) const {
    const auto [prefixes, candidates] = pair_up(pre_ids, scores, rest);
    const int64_t count = scores.shape(0);
    const Lod& lod = lod_of(Check{name}, "the candidates", candidates, count);

    // No prefix can place more than a beam of offers, and the logarithm keeps their order.
    const int64_t width = std::min(options.beam_size, scores.shape(1));
    const Ranked best = topk(scores, width);
    const Tensor finished = equal(reshape(pre_ids, {count, 1}), options.end_id);
    const Tensor ids = has_ids ? take_along_axis(candidates.ids, best.indices, 1) : best.indices;
    Hypotheses offers{where(finished, options.end_id, ids), best.values};
    if (has_pre_scores) {
      const Tensor before = cast(reshape(prefixes.scores, {count, 1}), scores.dtype());
      if (!options.is_accumulated) offers.scores = before + log(offers.scores);
      offers.scores = where(finished, before, offers.scores);
    }

    const host::Picked picked =
        host::select_beams(on_host(offers.scores.array(), DType::Float64),
                           on_host(finished.array(), DType::Bool), has_pre_scores ? 1 : 0,
                           row_offsets(lod, static_cast<size_t>(options.level)), options.beam_size);
    Tensors results = take(offers, picked, {std::ssize(picked.positions), 1});
    const Tensor parents = floor_divide(Tensor(host_vector(picked.positions)), width);
    results.push_back(to_place(cast(parents, DType::Int32), scores.place()));
    return results;
  }
};

/// The list holds the ids of every step, and then the scores.
struct BeamSearchDecode {
  static constexpr std::string_view name = "beam_search_decode";
  std::optional<int64_t> end_id;
  UMIAK_FIELDS(end_id)

  static Specs infer(TensorList all) {
    const Check check{name};
    const size_t count = all.size() / 2;
    for (size_t step = 0; step < count; ++step) {
      const Hypotheses given{all[step], all[count + step]};
      check_dtypes(check, given);
      check.type(given.scores.dtype() == all.back().dtype(), "the steps' scores are both ",
                 given.scores.dtype(), " and ", all.back().dtype());
      check.value(agree(given.ids.size(), given.scores.size()), "step ", step, " has ",
                  given.ids.size(), " ids and ", given.scores.size(), " scores");
    }
    return {{{kUnknown}, DType::Int64}, {{kUnknown}, all.back().dtype()}};
  }

  Tensors expand(TensorList all) const {
    const Check check{name};
    const size_t count = all.size() / 2;
    std::vector<const Lod*> steps;
    Tensors ids;
    Tensors scores;
    for (size_t step = 0; step < count; ++step) {
      const Hypotheses given{all[step], all[count + step]};
      const Lod& lod = lod_of(check, "step " + std::to_string(step), given, given.ids.size());
      check.value(step == 0 || lod[0] == row_offsets(*steps.back(), 0),
                  "the prefixes in the LoD of step ", step,
                  " are not, source by source, the elements of the step before");
      steps.push_back(&lod);
      ids.push_back(flatten(given.ids));
      scores.push_back(flatten(given.scores));
    }
    const Hypotheses elements{concat(ids, 0), concat(scores, 0)};
    const host::Picked picked =
        host::trace_sentences(steps, on_host(elements.ids.array(), DType::Int64),
                              on_host(elements.scores.array(), DType::Float64), end_id);
    return take(elements, picked, {std::ssize(picked.positions)});
  }
};

}  // namespace

BeamStep beam_search(const Hypotheses& prefixes, const Hypotheses& candidates,
                     const BeamOptions& options) {
  const NoGrad no_grad;
  const BeamSearch op{options, prefixes.scores.defined(), candidates.ids.defined()};
  Tensors rest;
  if (op.has_pre_scores) rest.push_back(prefixes.scores);
  if (op.has_ids) rest.push_back(candidates.ids);
  const Tensors results = call(op, prefixes.ids, candidates.scores, TensorList(rest));
  return {{results[0], results[1]}, results[2]};
}

Hypotheses beam_search_decode(TensorList ids, TensorList scores, std::optional<int64_t> end_id) {
  Check{BeamSearchDecode::name}.value(!ids.empty() && ids.size() == scores.size(), "got ",
                                      ids.size(), " steps of ids and ", scores.size(),
                                      " of scores");
  const NoGrad no_grad;
  Tensors all(ids.begin(), ids.end());
  all.insert(all.end(), scores.begin(), scores.end());
  const Tensors results = call(BeamSearchDecode{end_id}, TensorList(all));
  return {results[0], results[1]};
}

}  // namespace umiak
