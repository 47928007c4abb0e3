#pragma once

#include <functional>

#include "umiak/core/arena.h"
#include "umiak/formats/saved_model.h"

namespace umiak {

struct PredictorOptions {
  Place place;
  /// The most threads that a run uses, of those that the process has.
  std::optional<int> threads;
  /// Whether the model is rewritten for speed as it loads, which moves the last bits of results.
  bool optimize = true;
};

/// Runs an exported model. It serves one thread at a time, and `clone` makes one for another.
class Predictor {
 public:
  struct Port {
    std::string name;
    /// As the model declares it. `formats/fixed_sizes.h` says when other sizes serve.
    Spec spec;
  };

  explicit Predictor(const ModelFiles& files, const PredictorOptions& options = {});

  /// From a model's folder, its program's file, or the prefix of its files.
  explicit Predictor(const std::filesystem::path& path, const PredictorOptions& options = {});

  /// Shares the weights. A variable that the model itself writes starts afresh.
  Predictor clone() const { return Predictor(source_); }

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;

  /// Takes a tensor for each input, and gives one for each output, in memory of its own. `poll` is
  /// called now and then between operators, and may throw to end the run.
  Tensors run(TensorList inputs, const std::function<void()>& poll = {});

  /// Takes up what has been exported to its path since, for all of its clones too, and returns
  /// whether there was anything. Any thread may call it at any time: each run has one version, of
  /// weights and tables alike. If it throws, the version before stays.
  bool refresh() const;

  /// Returns to the system the memory that it keeps for its runs.
  void trim_memory() { arena_->trim(); }

  /// For an input of ever new sizes to be allocated there too. Not part of the supported API.
  Arena& arena() { return *arena_; }

 private:
  struct Loaded;
  class Source;

  explicit Predictor(std::shared_ptr<Source> source);
  static std::shared_ptr<const Loaded> load(SavedModel model, const PredictorOptions& options);
  void catch_up();

  std::shared_ptr<Source> source_;
  std::shared_ptr<const Loaded> loaded_;
  std::unique_ptr<Scope> scope_;
  std::unique_ptr<Arena> arena_ = std::make_unique<Arena>();
};

}  // namespace umiak
