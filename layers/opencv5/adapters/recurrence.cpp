// ONNX's LSTM, GRU and RNN, whose weights are inputs.
#include "layers/adapters/parts.hpp"
#include "layers/opencv5/adapters/adapters.hpp"
#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/sequence.hpp"

namespace ocl4dnn::adapters {
namespace {

enum RecurrentInput { Sequence, InputWeights, StateWeights, Biases, Lengths, InitialState, InitialCell, Peepholes };

class RecurrenceBuilder {
public:
    RecurrenceBuilder(Graph& graph, const LayerView& layer)
        : graph_(graph), layer_(layer), isBatchFirst_(layer.params.get<int>("layout", 0) == 1) {}

    void lower() {
        if (layer_.blobCount() > 0 || layer_.floatInput().rank() != 3)
            throw Unsupported("only the form of ONNX has a kernel");
        const Tensor in = swapped(layer_.input());
        const std::vector<int> lengths = layer_.knownIntegers(Lengths);
        refuseIf(std::any_of(lengths.begin(), lengths.end(), [&](int length) { return length != in.shape[0]; }),
                 "sequence_lens that are not the input's length", "run one length at a time");
        const int directions = layer_.floatInput(StateWeights).shape[0];
        units_ = layer_.input(StateWeights).size(-1);
        const Tensor all = isBatchFirst_ ? layer_.output().permuted({1, 2, 0, 3}) : layer_.output();
        for (int direction = 0; direction < directions; ++direction) {
            const bool backwards = direction == 1 || layer_.word("direction", "") == "reverse";
            const Tensor out = graph_.addValue({in.shape[0], in.shape[1], units_}, Type::F32);
            if (layer_.params.type == "LSTM2")
                addLstm(in, direction, backwards, out);
            else if (layer_.params.type == "GRU")
                addGru(in, direction, backwards, out);
            else
                addPlain(in, direction, backwards, out);
            graph_.assign(all.at(1, direction), out);
            if (layer_.outputs.size() > 1)
                graph_.assign(swapped(layer_.outputs[1]).at(0, direction), out.at(0, backwards ? 0 : in.shape[0] - 1));
        }
    }

private:
    /// With the batch on the second axis.
    Tensor swapped(const Tensor& tensor) const { return isBatchFirst_ ? tensor.permuted({1, 0, 2}) : tensor; }

    static Tensor zeros(int count) { return Tensor::constant(cv::Mat::zeros(1, count, CV_32F)).reshaped({count}); }

    Tensor initial(int input, int direction) const {
        return layer_.optionalInput(input) ? swapped(layer_.input(input)).at(0, direction) : zeros(1);
    }

    /// Those for the input, or those for the state.
    Tensor biases(int direction, int half) const {
        const int count = layer_.input(StateWeights).shape[1];
        return layer_.optionalInput(Biases) ? layer_.input(Biases).at(0, direction).sliced(0, half * count, count)
                                            : zeros(count);
    }

    /// ONNX has the output gate second, and the kernel has it third.
    Tensor inKernelOrder(const Tensor& gates) {
        std::vector<int> order{0, 2, 1, 3};
        order.resize(gates.shape[0] / units_);
        const int count = static_cast<int>(order.size());
        return gathered(graph_, gates.reshaped({count, gates.count() / count}), 0, order).reshaped(gates.shape);
    }

    /// Of a routine whose first inputs are the sequence, both weights, the input's bias and the first state.
    static Recurrence recurrenceOf(const Routine::Tensors& inputs, const Tensor& out, bool backwards, float clip) {
        return {inputs[0], inputs[1], inputs[2], inputs[3], {}, inputs[4], out, backwards, clip};
    }

    LstmCell cellOf(int direction) const {
        LstmCell cell;
        cell.couplesGates = layer_.params.get<bool>("input_forget", false);
        const cv::dnn::DictValue* names = layer_.params.ptr("activations");
        for (int i = 0; i < 3 && names != nullptr && names->size() >= 3 * (direction + 1); ++i) {
            const std::string name = names->getStringValue(3 * direction + i);
            refuseIf(name != "Tanh" && name != "Sigmoid", "the activation " + name, "use Sigmoid or Tanh");
            cell.activations[i] = name == "Tanh" ? "tanh" : "sigmoid";
        }
        return cell;
    }

    void addLstm(const Tensor& in, int direction, bool backwards, const Tensor& out) {
        const Tensor bias = computed(graph_, Type::F32, call("add", {biases(direction, 0), biases(direction, 1)}));
        Routine::Tensors inputs{in,
                                inKernelOrder(layer_.floatInput(InputWeights).at(0, direction)),
                                inKernelOrder(layer_.input(StateWeights).at(0, direction)),
                                inKernelOrder(bias),
                                initial(InitialState, direction),
                                initial(InitialCell, direction)};
        if (layer_.optionalInput(Peepholes))
            inputs.push_back(inKernelOrder(layer_.input(Peepholes).at(0, direction)));
        Routine::Tensors outputs{out};
        if (layer_.outputs.size() > 2)
            outputs.push_back(swapped(layer_.outputs[2]).at(0, direction));
        const auto plan = [base = cellOf(direction), backwards, clip = clip()](Plan& target, const auto& given,
                                                                               const auto& results) {
            LstmCell cell = base;
            cell.initialCell = given[5];
            cell.peepholes = given.size() > 6 ? given[6] : Tensor();
            cell.finalCell = results.size() > 1 ? results[1] : Tensor();
            planLstm(target, recurrenceOf(given, results[0], backwards, clip), cell);
        };
        graph_.add(Routine{"LSTM", inputs, outputs, plan});
    }

    void addGru(const Tensor& in, int direction, bool backwards, const Tensor& out) {
        const Routine::Tensors inputs{in,
                                      layer_.floatInput(InputWeights).at(0, direction),
                                      layer_.input(StateWeights).at(0, direction),
                                      biases(direction, 0),
                                      initial(InitialState, direction),
                                      biases(direction, 1)};
        const bool resetsFirst = !layer_.params.get<bool>("linear_before_reset", false);
        const auto plan = [=, clip = clip()](Plan& target, const auto& given, const auto& results) {
            Recurrence recurrence = recurrenceOf(given, results[0], backwards, clip);
            recurrence.stateBias = given[5];
            planGru(target, recurrence, resetsFirst);
        };
        graph_.add(Routine{"GRU", inputs, {out}, plan});
    }

    void addPlain(const Tensor& in, int direction, bool backwards, const Tensor& out) {
        const cv::dnn::DictValue* names = layer_.params.ptr("activations");
        const std::string name =
            names != nullptr && names->size() > direction ? names->getStringValue(direction) : "Tanh";
        if (name != "Tanh" && name != "Sigmoid" && name != "Relu")
            throw Unsupported("the kernel has no activation " + name);
        const Tensor projected = graph_.addValue(out.shape, Type::F32);
        graph_.add(MatMul{in, layer_.floatInput(InputWeights).at(0, direction).transposed(), projected,
                          call("add", {call("add", {Expr::sum(), biases(direction, 0)}), biases(direction, 1)})});
        const auto plan = [=, clip = clip()](Plan& target, const auto& given, const auto& results) {
            const int length = results[0].shape[0];
            Tensor state = given[2];
            for (int step = 0; step < length; ++step) {
                const int time = backwards ? length - 1 - step : step;
                const Expr sum = call("clip", {call("add", {Expr::sum(), given[0].at(0, time)}), -clip, clip});
                const Expr result =
                    name == "Relu" ? call("max", {sum, 0.0F}) : call(name == "Tanh" ? "tanh" : "sigmoid", {sum});
                planMatMul(target, {state, given[1].transposed(), results[0].at(0, time), result});
                state = results[0].at(0, time);
            }
        };
        const Tensor first = initial(InitialState, direction).broadcast({in.shape[1], units_});
        graph_.add(Routine{"RNN", {projected, layer_.input(StateWeights).at(0, direction), first}, {out}, plan});
    }

    float clip() const { return layer_.params.get<float>("clip", INFINITY); }

    Graph& graph_;
    const LayerView& layer_;
    bool isBatchFirst_;
    int units_ = 0;
};

} // namespace

const Adapter onnxRecurrence =
    Adapter{[](Graph& graph, const LayerView& layer) { RecurrenceBuilder(graph, layer).lower(); }}.knowing({Lengths});

} // namespace ocl4dnn::adapters
