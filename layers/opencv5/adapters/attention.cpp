#include "layers/adapters/parts.hpp"
#include "layers/opencv5/adapters/adapters.hpp"

namespace ocl4dnn::adapters {
namespace {

/// [batch][head][position][feature], from that or from [batch][position][head * feature].
Tensor byHead(const Tensor& tensor, int heads) {
    if (tensor.rank() == 4)
        return tensor;
    if (tensor.rank() != 3 || heads < 1 || tensor.shape[2] % heads != 0)
        reject(cv::format("%d heads do not divide a tensor of shape %s", heads, toString(tensor.shape).c_str()));
    return tensor.reshaped({tensor.shape[0], tensor.shape[1], heads, tensor.shape[2] / heads}).permuted({0, 2, 1, 3});
}

/// The heads that share keys get an axis of their own.
Tensor byGroup(const Tensor& heads, int groups) {
    const Shape& shape = heads.shape;
    return heads.reshaped({shape.at(0), groups, shape.at(1) / groups, shape.at(2), shape.at(3)});
}

float defaultScale(const Tensor& queries) {
    return 1 / std::sqrt(static_cast<float>(queries.size(-1)));
}

/// ONNX's Attention as plain nodes, which the passes fuse.
class AttentionBuilder {
public:
    AttentionBuilder(Graph& graph, const LayerView& layer) : graph_(graph), layer_(layer), params_(layer.params) {}

    void lower() {
        requirePlainForm();
        const bool isPositional = !params_.has("has_attn_mask");
        const bool hasMask = isPositional || params_.get<bool>("has_attn_mask");
        const Tensor queries = byHead(layer_.floatInput(0), params_.get<int>("q_num_heads", 0));
        const Tensor keys = withPast(1, layer_.optionalInput(hasMask ? 4 : 3));
        const Tensor values = withPast(2, layer_.optionalInput(hasMask ? 5 : 4));
        sharedHeads_ = keys.shape[1];
        scoreShape_ = {queries.shape[0], queries.shape[1], queries.shape[2], keys.shape[2]};

        Tensor scores = graph_.addValue(scoreShape_, Type::F32);
        const auto scale = params_.get<float>("scale", defaultScale(queries));
        graph_.add(
            MatMul{grouped(queries), grouped(keys).transposed(), grouped(scores), call("mul", {Expr::sum(), scale})});
        show(0, scores);
        if (const auto cap = params_.get<float>("softcap", 0); cap != 0)
            scores = computed(graph_, Type::F32, call("mul", {call("tanh", {call("div", {scores, cap})}), cap}));
        show(1, scores);
        const Tensor mask = hasMask ? layer_.optionalInput(3) : Tensor();
        const Tensor bias = biasOf(mask, keys.shape[2] - byHead(layer_.input(1), sharedHeads_).shape[2]);
        if (bias)
            scores = computed(graph_, Type::F32, call("add", {scores, bias}));
        show(2, scores);
        const Tensor weights = graph_.addValue(scoreShape_, Type::F32);
        graph_.add(Normalization{Normalization::Mode::Softmax, scores, weights, 3, 4});
        const Tensor out = byHead(layer_.output(), queries.shape[1]);
        const bool mayBeBlind = mask || params_.get<int>("left_window_size", -1) >= 0;
        const Tensor sums = mayBeBlind ? graph_.addValue(out.shape, Type::F32) : out;
        graph_.add(MatMul{grouped(weights), grouped(values), grouped(sums)});
        if (!mayBeBlind)
            return show(3, weights);
        // A query that may see no key gives zeros.
        const Expr isBlind = call("equal", {reduced(graph_, Reduction::Max, bias, {bias.rank() - 1}), -INFINITY});
        graph_.assign(out, call("where", {isBlind, 0.0F, sums}));
        show(3, call("where", {isBlind, 0.0F, weights}));
    }

private:
    void requirePlainForm() const {
        for (const char* attribute : {"has_seqlens_k", "do_rotary", "shared_kv_buffer"})
            if (params_.get<bool>(attribute, false))
                throw Unsupported(std::string("no kernel has attention with ") + attribute);
        if (params_.get<int>("local_window_size", -1) >= 0)
            throw Unsupported("no kernel has attention with local_window_size");
        if (layer_.inputCount() > 6 || layer_.blobCount() > 0)
            throw Unsupported("no kernel has attention with nonpad_kv_seqlen, or with constant keys");
    }

    /// The keys or the values. The output of the same number gets them too.
    Tensor withPast(int input, const Tensor& past) {
        Tensor all = byHead(layer_.floatInput(input), params_.get<int>("kv_num_heads", 0));
        if (past) {
            Shape shape = all.shape;
            shape[2] += past.size(-2);
            const Tensor joined = graph_.addValue(shape, Type::F32);
            graph_.assign(joined.sliced(2, 0, past.size(-2)), past);
            graph_.assign(joined.sliced(2, past.size(-2), all.shape[2]), all);
            all = joined;
        }
        if (static_cast<size_t>(input) < layer_.outputs.size())
            graph_.assign(layer_.outputs[input], all);
        return all;
    }

    Tensor grouped(const Tensor& heads) const {
        return sharedHeads_ == scoreShape_[1] ? heads : byGroup(heads, sharedHeads_);
    }

    /// What is added to the scores. Empty if nothing is.
    Tensor biasOf(const Tensor& mask, int pastLength) {
        if (mask && mask.size(-1) != scoreShape_[3])
            throw Unsupported("the mask is shorter than the keys");
        Expr bias = !mask ? Expr(0.0F) : mask.type == Type::Bool ? call("where", {mask, 0.0F, -INFINITY}) : Expr(mask);
        const Tensor scores = Tensor::slot(0, scoreShape_, Type::F32);
        const auto limit = [&](const char* comparison, int reach) {
            bias = call("where",
                        {call(comparison, {countingAlong(scores, 3), countingAlong(scores, 2, pastLength + reach)}),
                         bias, -INFINITY});
        };
        if (const int right = params_.get<bool>("is_causal", false) ? 0 : params_.get<int>("right_window_size", -1);
            right >= 0)
            limit("lessorequal", std::min(right, scoreShape_[3]));
        if (const int left = params_.get<int>("left_window_size", -1); left >= 0)
            limit("greaterorequal", -left);
        return bias.kind == Expr::Kind::Number ? Tensor() : computed(graph_, Type::F32, bias);
    }

    void show(int mode, const Expr& scores) {
        if (layer_.outputs.size() > 3 && params_.get<int>("qk_matmul_output_mode", 0) == mode)
            graph_.assign(layer_.outputs[3], scores);
    }

    Graph& graph_;
    const LayerView& layer_;
    const cv::dnn::LayerParams& params_;
    Shape scoreShape_;
    int sharedHeads_ = 1;
};

/// Where the scores or the weights are modified, the importer makes a layer of each product.
void lowerFlexAttention(Graph& graph, const LayerView& layer) {
    const std::string stage = layer.word("stage", "");
    if (stage.empty())
        return AttentionBuilder(graph, layer).lower();
    const Tensor& left = layer.floatInput(0);
    const Tensor right = stage == "qk" ? layer.floatInput(1).transposed() : layer.floatInput(1);
    const float scale = stage == "qk" ? layer.params.get<float>("scale", defaultScale(left)) : 1;
    const int shared = right.shape.at(1);
    graph.add(MatMul{byGroup(left, shared), byGroup(right, shared), byGroup(layer.output(), shared),
                     call("mul", {Expr::sum(), scale})});
}

void checkLinearAttention(Graph& /*graph*/, const LayerView& layer) {
    refuseIf(layer.params.get<int>("v_num_heads", 0) != 0, "v_num_heads",
             "repeat the queries and keys for each value head");
    throw Unsupported(noKernelReason);
}

void lowerScaledAttention(Graph& graph, const LayerView& layer) {
    const Tensor& queries = layer.floatInput(0);
    graph.add(Attention{queries, layer.floatInput(1).transposed(), layer.floatInput(2),
                        byHead(layer.output(), queries.shape.at(1)),
                        call("mul", {Expr::sum(), layer.params.get<float>("scale", 1)})});
}

void lowerRotaryEmbedding(Graph& graph, const LayerView& layer) {
    const int heads = layer.params.get<int>("num_heads", 0);
    const Tensor x = byHead(layer.floatInput(), heads);
    const Tensor out = byHead(layer.output(), heads);
    const int given = layer.params.get<int>("rotary_embedding_dim", 0);
    const int half = (given == 0 ? x.shape[3] : given) / 2;
    const Tensor positions = layer.blobCount() > 2 ? layer.blob(2) : layer.optionalInput(3);
    const auto angles = [&](int operand) {
        Tensor table = layer.operand(operand);
        if (positions)
            table = gathered(graph, table, 0, positions.reshaped({positions.count(), 1}));
        return table.reshaped({table.count() / x.shape[2] / table.size(-1), 1, x.shape[2], table.size(-1)})
            .sliced(3, 0, half);
    };
    const Tensor cosines = angles(1);
    const Tensor sines = angles(2);
    const bool isInterleaved = layer.params.get<bool>("interleaved", false);
    const auto part = [&](const Tensor& all, int which) {
        return isInterleaved ? all.sliced(3, which, half, 2) : all.sliced(3, which * half, half);
    };
    graph.assign(part(out, 0), call("sub", {call("mul", {part(x, 0), cosines}), call("mul", {part(x, 1), sines})}));
    graph.assign(part(out, 1), call("add", {call("mul", {part(x, 0), sines}), call("mul", {part(x, 1), cosines})}));
    if (const int rest = x.shape[3] - 2 * half; rest > 0)
        graph.assign(out.sliced(3, 2 * half, rest), x.sliced(3, 2 * half, rest));
}

} // namespace

const Adapter onnxAttention{[](Graph& graph, const LayerView& layer) { AttentionBuilder(graph, layer).lower(); },
                            Adapter::TakesEmptyTensors};
const Adapter flexAttention{lowerFlexAttention};
const Adapter linearAttention{checkLinearAttention};
const Adapter scaledAttention{lowerScaledAttention};
const Adapter rotaryEmbedding{lowerRotaryEmbedding};

} // namespace ocl4dnn::adapters
