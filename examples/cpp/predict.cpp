// Runs an exported model on inputs of ones: `predict MODEL [SIZE]`. An unknown size is SIZE, or 32.

#include <umiak.h>

#include <iostream>

int main(int argc, char** argv) try {
  using namespace umiak;
  if (argc < 2 || argc > 3) {
    std::cerr << "usage: predict MODEL [SIZE]\n";
    return 2;
  }
  Predictor predictor(argv[1]);

  Tensors inputs;
  for (auto [name, spec] : predictor.inputs()) {
    std::ranges::replace(spec.shape, kUnknown, argc == 3 ? std::stoll(argv[2]) : 32);
    inputs.push_back(ones(spec));
  }
  const Tensors outputs = predictor.run(inputs);

  for (size_t i = 0; i < outputs.size(); ++i) {
    std::cout << predictor.outputs()[i].name << ' ' << outputs[i].shape() << ':';
    const std::vector<double> values = elements_of<double>(outputs[i]);
    for (const double value : values | std::views::take(8)) std::cout << ' ' << value;
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
