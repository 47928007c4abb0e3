#include "umiak/inference/predictor.h"

#include "umiak/core/gpu.h"
#include "umiak/core/parallel.h"
#include "umiak/core/subnormals.h"
#include "umiak/core/thread_limit.h"
#include "umiak/dispatch/mode.h"
#include "umiak/formats/fixed_sizes.h"
#include "umiak/graph/dataflow.h"
#include "umiak/graph/executor.h"
#include "umiak/inference/passes.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak {
namespace {

constexpr Check kCheck{"Predictor"};

std::vector<Predictor::Port> ports_of(const Program& program,
                                      const std::vector<std::string>& names) {
  std::vector<Predictor::Port> ports;
  for (const std::string& name : names) {
    ports.push_back({name, program.variable(inference::id_of(program, name)).spec});
  }
  return ports;
}

Plan unchecked_plan(const Program& program, const std::vector<std::string>& fetches) {
  Plan plan(program, fetches, false);
  for (Variable& variable : plan.variables) variable.checks_feed = false;
  return plan;
}

bool are_alike(const Predictor::Port& a, const Predictor::Port& b) {
  return a.name == b.name && a.spec.dtype == b.spec.dtype && a.spec.shape == b.spec.shape;
}

Tensor fitted(const Predictor::Port& port, const Tensor& x) {
  const DType dtype = port.spec.dtype;
  kCheck.value(x.defined() && !x.is_symbol(), "the input '", port.name, "' has no value");
  kCheck.type(x.dtype() == dtype || (x.dtype() == DType::Int32 && dtype == DType::Int64),
              "the input '", port.name, "' is ", dtype, ", and was given ", x.dtype());
  if (x.dtype() == dtype) return x;
  Tensor wide = cast(x, dtype);
  wide.set_lod(x.lod());
  return wide;
}

}  // namespace

struct Predictor::Loaded {
  PredictorOptions options;
  Plan plan;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<std::string, Tensor> parameters;
  FixedSizes sizes;
  /// For inputs of other sizes than the declared ones. It also fetches what `sizes` watches.
  Plan watching_plan;
  /// The names of those that a run may write.
  std::vector<std::string> state;
};

/// What a predictor and its clones share: the way to read the model, and its latest version.
class Predictor::Source {
 public:
  using Read = std::function<SavedModel(const tables::ServedTables& earlier)>;

  Source(Read read, const PredictorOptions& options) : read_(std::move(read)), options_(options) {
    kCheck.value(options.threads.value_or(1) >= 1, "needs at least one thread");
    require_backend(options.place);
    read_anew();
    inputs = latest_->inputs;
    outputs = latest_->outputs;
  }

  std::shared_ptr<const Loaded> latest() const {
    const std::scoped_lock lock(swapping_);
    return latest_;
  }

  bool refresh() {
    const std::scoped_lock lock(refreshing_);
    if (SavedFiles::are_current(versions_)) return false;
    read_anew();
    return true;
  }

  /// Every version has the same.
  std::vector<Port> inputs;
  std::vector<Port> outputs;

 private:
  void read_anew() {
    const ModeGuard eager({.grad_enabled = false});
    SavedModel model = read_(tables_);
    tables::ServedTables tables = model.tables;
    SavedFiles::Versions versions = model.versions;
    std::shared_ptr<const Loaded> loaded = load(std::move(model), options_);
    kCheck.value(!latest_ || (std::ranges::equal(loaded->inputs, inputs, are_alike) &&
                              std::ranges::equal(loaded->outputs, outputs, are_alike)),
                 "the model now has other inputs or outputs, and needs a new predictor");
    // The weights as they were read would otherwise wait there.
    release_host_cache();
    tables_ = std::move(tables);
    versions_ = std::move(versions);
    const std::scoped_lock lock(swapping_);
    latest_.swap(loaded);
  }

  Read read_;
  PredictorOptions options_;
  /// A run waits only for the second.
  std::mutex refreshing_;
  mutable std::mutex swapping_;
  tables::ServedTables tables_;
  SavedFiles::Versions versions_;
  std::shared_ptr<const Loaded> latest_;
};

std::shared_ptr<const Predictor::Loaded> Predictor::load(SavedModel model,
                                                         const PredictorOptions& options) {
  if (options.optimize) inference::optimize(model, options.place);
  const Program& program = *model.program;
  const FixedSizes sizes(model, model.has_baked_sizes);
  std::vector<std::string> watched = sizes.watched();
  watched.insert(watched.begin(), model.fetches.begin(), model.fetches.end());
  Loaded loaded{options,
                unchecked_plan(program, model.fetches),
                ports_of(program, model.feeds),
                ports_of(program, model.fetches),
                std::move(model.parameters),
                sizes,
                unchecked_plan(program, watched)};
  for (auto& [name, value] : loaded.parameters) {
    if (value.is_dense()) value = to_place(value, options.place);
  }
  for (const auto& operation : program.blocks()[0].operations) {
    for (const VariableId id : writes_of(program, *operation)) {
      const std::string& name = program.variable(id).name;
      if (loaded.parameters.contains(name)) loaded.state.push_back(name);
    }
  }
  return std::make_shared<const Loaded>(std::move(loaded));
}

Predictor::Predictor(const ModelFiles& files, const PredictorOptions& options)
    : Predictor(std::make_shared<Source>(
          [files](const auto& earlier) { return load_model(files, earlier); }, options)) {}

Predictor::Predictor(const std::filesystem::path& path, const PredictorOptions& options)
    : Predictor(std::make_shared<Source>(
          [path](const auto& earlier) { return load_model_at(path, earlier); }, options)) {}

Predictor::Predictor(std::shared_ptr<Source> source) : source_(std::move(source)) { catch_up(); }

bool Predictor::refresh() const { return source_->refresh(); }

void Predictor::catch_up() {
  std::shared_ptr<const Loaded> latest = source_->latest();
  if (latest == loaded_) return;
  const ModeGuard eager({.grad_enabled = false});
  auto scope = std::make_unique<Scope>();
  for (const auto& [name, value] : latest->parameters) {
    const bool is_state = std::ranges::count(latest->state, name) > 0;
    const Tensor own =
        is_state ? with_rows_of(value, umiak::clone(values_of(value))) : value.detach();
    own.set_lod(value.lod());
    scope->var(name)->write(own);
  }
  scope_ = std::move(scope);
  loaded_ = std::move(latest);
}

const std::vector<Predictor::Port>& Predictor::inputs() const { return source_->inputs; }
const std::vector<Predictor::Port>& Predictor::outputs() const { return source_->outputs; }

Tensors Predictor::run(TensorList inputs, const std::function<void()>& poll) {
  catch_up();
  const std::vector<Port>& ports = loaded_->inputs;
  kCheck.value(inputs.size() == ports.size(), "the model has ", ports.size(), " inputs, got ",
               inputs.size());
  const ModeGuard eager({.grad_enabled = false});
  Feeds feeds;
  for (size_t i = 0; i < ports.size(); ++i) feeds[ports[i].name] = fitted(ports[i], inputs[i]);
  const ThreadLimit limit(loaded_->options.threads.value_or(thread_count()));
  const FlushSubnormals flush;
  const Arena::Use memory(*arena_);
  const RunOptions options{loaded_->options.place, poll};
  const bool watches = loaded_->sizes.needs_watching(kCheck, inputs);
  Tensors results =
      umiak::run(watches ? loaded_->watching_plan : loaded_->plan, *scope_, feeds, options);
  if (loaded_->options.place.is_gpu()) {
    // A request's work and its error belong to it, whichever thread or library reads the results.
    for (const Tensor& result : results) result.laid_out();
    gpu().synchronize(gpu().current_stream());
  }
  if (watches) {
    loaded_->sizes.check(kCheck, inputs, TensorList(results).subspan(loaded_->outputs.size()));
    results.resize(loaded_->outputs.size());
  }
  return results;
}

}  // namespace umiak
