#include "layers/adapters/adapters.hpp"
#include "ocl4dnn/ops/sequence.hpp"

namespace ocl4dnn::adapters {
namespace {

/// Self-attention, with the query, key and value projections side by side in the weights.
void lowerAttention(Graph& graph, const LayerView& layer) {
    const std::vector<int> sizes = layer.integers("qkv_hidden_sizes");
    const Tensor& in = layer.floatInput();
    const Tensor weights = layer.operand(1);
    const Tensor bias = layer.operand(2);
    refuseIf(layer.inputCount() + layer.blobCount() > 3, "a mask, a past or a bias of the scores",
             "export attention as plain operators");
    for (const char* attribute : {"unidirectional", "do_rotary"})
        refuseIf(layer.params.get<bool>(attribute, false), attribute, "export attention as plain operators");
    if (!bias || sizes.at(0) != sizes.at(1))
        throw Unsupported("attention takes an input, weights and a bias, with queries and keys of one size");
    const int heads = layer.params.get<int>("num_heads");
    const int querySize = sizes[0];
    const int valueSize = weights.size(-1) - 2 * querySize;
    if (heads < 1 || valueSize < 1 || querySize % heads != 0 || valueSize % heads != 0)
        reject(
            cv::format("%d heads do not divide queries of size %d and values of size %d", heads, querySize, valueSize));
    const Tensor projected = graph.addValue({in.shape[0], in.shape[1], weights.size(-1)}, in.type);
    graph.add(MatMul{in, weights, projected, call("add", {Expr::sum(), bias.reshaped({bias.count()})})});

    const auto byHead = [&](const Tensor& tensor, int size) {
        return tensor.reshaped({in.shape[0], in.shape[1], heads, size / heads}).permuted({0, 2, 1, 3});
    };
    const auto part = [&](int index, int size) { return byHead(projected.sliced(2, index * querySize, size), size); };
    const int headSize = querySize / heads;
    // OpenCV divides by this parameter, and ONNX Runtime's operator multiplies.
    const float divisor = layer.params.get<float>("scale", std::sqrt(static_cast<float>(headSize)));
    graph.add(Attention{part(0, querySize), part(1, querySize), part(2, valueSize), byHead(layer.output(), valueSize),
                        call(layer.params.has("multiplies_by_scale") && layer.params.has("scale") ? "mul" : "div",
                             {Expr::sum(), divisor})});
}

/// The blobs of a recurrent layer hold the state weights, the input weights and the bias of all directions.
class Directions {
public:
    Directions(const LayerView& layer, bool hasTime, bool batchFirst)
        : layer_(layer), count_(layer.params.get<bool>("bidirectional", false) ? 2 : 1) {
        const Tensor& in = layer.floatInput();
        const int features = layer.blob(1).size(-1);
        const int outer = hasTime ? in.shape[0] : 1;
        in_ = in.reshaped({outer, in.count() / outer / features, features});
        if (batchFirst && hasTime)
            in_ = in_.permuted({1, 0, 2});
        units_ = layer.blob(0).size(-1);
    }

    int count() const { return count_; }
    int units() const { return units_; }
    int samples() const { return in_.shape[1]; }

    /// One direction's share of a tensor, as rows of `length`.
    Tensor part(const Tensor& all, int direction, int length) const {
        return all.reshaped({count_, all.count() / count_ / length, length}).at(0, direction);
    }

    Tensor sequence(const Tensor& all, int direction) const {
        return all.reshaped({in_.shape[0], samples(), count_, units_}).at(2, direction);
    }

    /// From an input if there is one, else from a blob, else zero.
    Tensor initial(int input, int blob, int direction) const {
        if (input < layer_.inputCount())
            return part(layer_.floatInput(input), direction, units_);
        if (blob < layer_.blobCount() && !layer_.facts->blobs[blob].empty())
            return part(layer_.blob(blob), direction, units_);
        return Tensor::constant(cv::Mat::zeros(1, 1, CV_32F));
    }

    Recurrence recurrence(int direction) const {
        Recurrence problem;
        problem.in = in_;
        problem.stateWeights = part(layer_.blob(0), direction, units_);
        problem.inputWeights = part(layer_.blob(1), direction, in_.shape[2]);
        problem.initialState = initial(1, 3, direction);
        problem.out = sequence(layer_.output(), direction);
        problem.backwards = direction == 1 || layer_.word("direction", "") == "reverse";
        problem.gateClip = layer_.params.get<float>("clip", INFINITY);
        return problem;
    }

private:
    const LayerView& layer_;
    int count_;
    int units_ = 0;
    Tensor in_;
};

/// OpenCV holds each peephole as a square matrix, of which importers fill only the diagonal.
Tensor peepholesOf(const LayerView& layer, int units) {
    cv::Mat diagonals(3, units, CV_32F);
    for (int gate = 0; gate < 3; ++gate) {
        const cv::Mat& matrix = layer.facts->blobs.at(5 + gate);
        if (matrix.size() != cv::Size(units, units) || cv::countNonZero(matrix) != cv::countNonZero(matrix.diag()))
            throw Unsupported("the peephole matrices are not diagonal");
        // ONNX has the output gate second, and the importer leaves it there.
        cv::transpose(matrix.diag(), diagonals.row(layer.isOnnx() && gate > 0 ? 3 - gate : gate));
    }
    return Tensor::constant(diagonals);
}

void planLstmLayer(Plan& plan, const LayerView& layer) {
    const cv::dnn::LayerParams& params = layer.params;
    const bool batchFirst = params.get<int>("layout", 0) == 1;
    const Directions directions(layer, params.get<bool>("use_timestamp_dim", true), batchFirst);
    LstmCell cell;
    cell.forgetBias = params.get<float>("forget_bias", 0);
    cell.couplesGates = params.get<bool>("input_forget", false);
    if (params.get<bool>("use_cell_clip", false))
        cell.clip = params.get<float>("cell_clip", 0);
    if (params.get<bool>("use_peephole", false))
        cell.peepholes = peepholesOf(layer, directions.units());
    if (params.has("activations") && params.get("activations").size() == 3)
        for (int i = 0; i < 3; ++i)
            cell.activations[i] = params.get("activations").getStringValue(i) == "Tanh" ? "tanh" : "sigmoid";
    for (int direction = 0; direction < directions.count(); ++direction) {
        Recurrence problem = directions.recurrence(direction);
        problem.inputBias = directions.part(layer.blob(2), direction, 4 * directions.units());
        problem.backwards |= params.get<bool>("reverse", false);
        cell.initialCell = directions.initial(2, 4, direction);
        if (layer.outputs.size() > 1 && params.get<bool>("is_onnx", false))
            cell.finalCell = directions.part(layer.outputs[1], direction, directions.units());
        else if (layer.outputs.size() > 1)
            cell.cells = directions.sequence(layer.outputs[1], direction);
        planLstm(plan, problem, cell);
    }
}

void planGruLayer(Plan& plan, const LayerView& layer) {
    if (layer.inputCount() != 1 || layer.outputs.size() != 1)
        throw Unsupported("a GRU's state as an input or output is not covered");
    refuseIf(layer.params.get<bool>("layout", false), "layout=1", "transpose the input and the output instead");
    const Directions directions(layer, true, false);
    for (int direction = 0; direction < directions.count(); ++direction) {
        Recurrence problem = directions.recurrence(direction);
        const Tensor biases = directions.part(layer.blob(2), direction, 3 * directions.units());
        problem.inputBias = biases.at(0, 0);
        problem.stateBias = biases.at(0, 1);
        planGru(plan, problem, !layer.params.get<bool>("linear_before_reset", !layer.isOnnx()));
    }
}

} // namespace

const Adapter attention{lowerAttention, Adapter::PacksWeights};
const Adapter lstm{routine<planLstmLayer>};
const Adapter gru{routine<planGruLayer>};

} // namespace ocl4dnn::adapters
