#include "ocl4dnn/graph/passes.hpp"

namespace ocl4dnn {
namespace {

/// [1][row][column] and the like, as a matrix over all of its host memory. Empty for any other weights.
cv::Mat hostMatrix(const Tensor& weights) {
    if (weights.storage->kind != Storage::Kind::Constant || weights.type != Type::F32 || weights.offset != 0 ||
        weights.count() != weights.size(-2) * weights.size(-1) ||
        !(weights.isDense() || weights.transposed().isDense()))
        return {};
    const int rows = weights.size(weights.isDense() ? -2 : -1);
    return {rows, weights.count() / rows, CV_32F, weights.storage->host.data};
}

std::vector<cv::Vec2f> termsOf(const MatMul& product) {
    return Epilogue(product.epilogue, product.out.shape, -1).asAffine();
}

/// A copy could have been left to the product itself, and a routine would need one.
bool takesAPart(Node& reader) {
    const auto* routine = reader.as<Routine>();
    return !reader.asCopy() && !(routine && !routine->takesViews);
}

bool canJoin(Graph& graph, const Edges& edges, const MatMul& product) {
    const auto hasOnlyReadersOfParts = [&] {
        const std::vector<int>& readers = edges.readers[Graph::valueOf(product.out)];
        return std::all_of(readers.begin(), readers.end(), [&](int reader) { return takesAPart(graph.nodes[reader]); });
    };
    return isFloat(product.a.type) && product.prologue.kind == Expr::Kind::Sum && graph.isWhole(product.out) &&
           product.out.isDense() && hasOnlyReadersOfParts() && !hostMatrix(product.b).empty() &&
           !termsOf(product).empty();
}

bool areSiblings(const MatMul& first, const MatMul& other) {
    return first.a == other.a && first.b.storage != other.b.storage && first.b.isDense() == other.b.isDense() &&
           first.out.type == other.out.type && first.out.rank() == other.out.rank();
}

/// Side by side. The first weights keep the result, so that every graph which reads them shares it.
Tensor joinedWeights(const std::vector<MatMul>& products) {
    const bool isRowMajor = products[0].b.isDense();
    std::vector<cv::Mat> parts;
    std::map<std::string, std::shared_ptr<Storage>> others;
    for (const MatMul& product : products) {
        if (!parts.empty())
            others["part " + std::to_string(parts.size()) + toString(product.b.shape)] = product.b.storage;
        parts.push_back(hostMatrix(product.b));
    }
    const std::string key =
        "joined " + std::to_string(parts.size()) + toString(products[0].b.shape) + toString(products[0].b.strides);
    std::shared_ptr<Storage>& kept = products[0].b.storage->packings[key];
    if (!kept || !std::includes(kept->packings.begin(), kept->packings.end(), others.begin(), others.end())) {
        cv::Mat joined;
        isRowMajor ? cv::hconcat(parts, joined) : cv::vconcat(parts, joined);
        kept = Tensor::constant(joined).storage;
        kept->packings = others;
    }
    Tensor matrix = Tensor::slot(0, shapeOf(kept->host), Type::F32);
    matrix.storage = kept;
    return isRowMajor ? matrix : matrix.transposed();
}

/// The first node becomes one product for all, and then each reads its part of that.
void join(Graph& graph, const std::vector<int>& nodes, std::map<int, Node>& added) {
    std::vector<MatMul> products;
    std::vector<cv::Vec2f> terms;
    for (const int node : nodes) {
        const std::vector<cv::Vec2f> own = termsOf(products.emplace_back(*graph.nodes[node].as<MatMul>()));
        terms.insert(terms.end(), own.begin(), own.end());
    }
    Shape shape = products[0].out.shape;
    shape.back() = static_cast<int>(terms.size());
    const Tensor out = graph.addValue(shape, products[0].out.type);
    const Tensor pairs = Tensor::constant(cv::Mat(terms, true).reshape(1)).reshaped({shape.back(), 2});
    const Expr scaled = call("mul", {Expr::sum(), pairs.at(1, 0).broadcast(shape)});
    Node& joined = added[nodes[0]] = graph.nodes[nodes[0]];
    joined.operation =
        MatMul{products[0].a, joinedWeights(products), out, call("add", {scaled, pairs.at(1, 1).broadcast(shape)})};
    int column = 0;
    for (size_t i = 0; i < nodes.size(); column += products[i++].out.size(-1)) {
        Node& node = graph.nodes[nodes[i]];
        joined.absorb(node);
        node = {Assign{products[i].out, out.sliced(out.rank() - 1, column, products[i].out.size(-1))}, node.layer};
    }
}

} // namespace

void joinSiblingProducts(Graph& graph) {
    // Larger products gain nothing from it. This also fits the smallest device's allocations once it is split.
    const size_t mostBytes = size_t{12} << 20;
    const Edges edges(graph);
    std::map<int, Node> added;
    for (const std::vector<int>& readers : edges.readers) {
        const auto isProduct = [&](int reader) {
            return graph.nodes[reader].as<MatMul>() && !graph.nodes[reader].isFolded;
        };
        if (std::count_if(readers.begin(), readers.end(), isProduct) < 2)
            continue;
        std::vector<int> siblings;
        size_t bytes = 0;
        for (const int reader : readers) {
            const auto* product = graph.nodes[reader].as<MatMul>();
            if (isProduct(reader) && canJoin(graph, edges, *product) &&
                (siblings.empty() || areSiblings(*graph.nodes[siblings[0]].as<MatMul>(), *product))) {
                siblings.push_back(reader);
                bytes += sizeof(float) * std::max(product->b.count(), product->out.count());
            }
        }
        if (siblings.size() > 1 && bytes <= mostBytes)
            join(graph, siblings, added);
    }
    std::vector<Node> nodes;
    for (size_t node = 0; node < graph.nodes.size(); ++node) {
        if (const auto before = added.find(static_cast<int>(node)); before != added.end())
            nodes.push_back(std::move(before->second));
        nodes.push_back(std::move(graph.nodes[node]));
    }
    graph.nodes = std::move(nodes);
}

} // namespace ocl4dnn
