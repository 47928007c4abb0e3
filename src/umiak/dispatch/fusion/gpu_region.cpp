#include "umiak/dispatch/fusion/gpu_region.h"

#include <algorithm>

#include "umiak/dispatch/profile.h"
#include "umiak/kernels/gpu_kernels.h"

namespace umiak {
namespace {

/// Ops whose results have one size, and meet element by element in row-major order.
class GpuRegion {
 public:
  GpuRegion(const Work& consumer, std::vector<Array> inputs, const Array& out)
      : consumer_(consumer), size_(out.size()) {
    // That of a sum is its input's.
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!consumer.is_table(i)) size_ = std::max(size_, inputs[i].size());
    }
    for (Array& input : inputs) plan(input);
    ops_.push_back({&consumer.kernel, std::move(inputs), out});
  }

  void run() {
    // A lookup's ids have been checked, and its own kernel would raise their error again.
    const bool is_alone = steps_.empty() && consumer_.how.form != Fusion::Form::Lookup;
    if (!is_alone && launch()) return;
    FusedOp last = std::move(ops_.back());
    ops_.clear();
    run_alone(consumer_, std::move(last.inputs), last.out);
  }

 private:
  struct Step {
    std::shared_ptr<Recipe> recipe;
    long uses = 0;
  };

  /// A value that is broadcast or transposed is computed first, and then read.
  void plan(Array& input) {
    if (!input.is_deferred()) return;
    std::shared_ptr<Recipe> recipe = input.storage()->recipe();
    if (recipe == nullptr || !input.is_contiguous() || input.size() != size_) {
      input = evaluated(std::move(input));
      return;
    }
    auto step = std::ranges::find(steps_, recipe, &Step::recipe);
    if (step == steps_.end()) {
      std::vector<Array> inputs = recipe->read_inputs();
      for (Array& before : inputs) plan(before);
      const Shape& shape = recipe->spec.shape;
      ops_.push_back({&recipe->work.kernel, std::move(inputs),
                      input.strided(shape, contiguous_strides(shape))});
      step = steps_.insert(steps_.end(), {std::move(recipe)});
    }
    ++step->uses;
  }

  bool is_needed_again(size_t position) const {
    const std::shared_ptr<Storage>& storage = ops_[position].out.storage();
    const auto is_it = [&](const Array& x) { return x.storage() == storage; };
    // Each use holds it twice: in a recipe or in the consumer's caller, and here.
    return storage->data() == nullptr && steps_[position].recipe->is_worth_storing(
                                             storage.use_count() > 2 * steps_[position].uses + 1,
                                             std::ranges::any_of(ops_.back().inputs, is_it));
  }

  bool launch() {
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (is_needed_again(i)) ops_[i].stored = Array(ops_[i].out.spec(), ops_[i].out.place());
    }
    const std::function<void()> kernel = gpu_kernels().fuse(ops_);
    if (!kernel) return false;
    const Stopwatch timing(Event::Kind::Fused, Stopwatch::is_on() ? name() : "");
    kernel();
    for (size_t i = 0; i < steps_.size(); ++i) {
      ++steps_[i].recipe->runs;
      if (ops_[i].stored.has_data()) ops_[i].out.storage()->fulfil(*ops_[i].stored.storage());
    }
    return true;
  }

  std::string name() const {
    std::string text = "fused(";
    for (const Step& step : steps_) text.append(step.recipe->work.op).append(", ");
    return text.append(consumer_.op).append(")");
  }

  const Work& consumer_;
  int64_t size_;
  /// Each comes after those that it reads. The last op is the consumer, and has no step.
  std::vector<Step> steps_;
  std::vector<FusedOp> ops_;
};

}  // namespace

void run_compiled(const Work& work, std::vector<Array> inputs, const Array& out) {
  GpuRegion(work, std::move(inputs), out).run();
}

}  // namespace umiak
