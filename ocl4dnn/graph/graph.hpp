#pragma once

#include "ocl4dnn/graph/node.hpp"

namespace ocl4dnn {

/// Nodes in an order in which they can run. Each element of a value is written once: by one node, or by one of
/// several that write parts. What the graph delivers, it writes to slots that are none of those it reads.
struct Graph {
    std::vector<Node> nodes;
    /// Each whole. Views see a value as a row-major array until chooseLayouts() gives it another order.
    std::vector<Tensor> values;
    /// What add() marks nodes with.
    int currentLayer = 0;

    Tensor addValue(const Shape& shape, Type type);
    /// Broadcasts the operands of its formulas, which passes count on.
    void add(Operation operation);
    void assign(const Tensor& out, Expr formula) { add(Assign{out, std::move(formula)}); }

    /// The number of the value that a view shows, or -1.
    static int valueOf(const Tensor& view) {
        return view.storage->kind == Storage::Kind::Value ? view.storage->index : -1;
    }
    /// Whether the view shows each element of a value exactly once.
    bool isWhole(const Tensor& view) const;
    /// Drops the nodes that are marked.
    void erase(const std::vector<bool>& marked);
};

/// `other` has the shape of `view`, which is whole. This gives its elements in the order of that value's.
inline Tensor inOrderOf(const Tensor& view, const Tensor& other) {
    return other.permuted(view.memoryOrder());
}

/// Who writes and reads each value, as positions in Graph::nodes. A node stands once for each of its views.
struct Edges {
    std::vector<std::vector<int>> writers;
    std::vector<std::vector<int>> readers;

    explicit Edges(Graph& graph);

    /// The node that writes all of the view's value, or -1.
    int producerOf(const Tensor& view) const;
    bool isOnlyReadBy(const Tensor& view, int node) const;
    /// Before and after a change to what a node reads and writes.
    void unlink(Node& node, int position);
    void link(Node& node, int position);
};

/// The views of each value. They point into the nodes.
std::vector<std::vector<Tensor*>> viewsByValue(Graph& graph);

/// Adds the launches of a graph's nodes to a plan, with scratch memory for its values.
class GraphPlanner {
public:
    GraphPlanner(const Graph& graph, Plan& plan) : graph_(graph), plan_(plan), memory_(graph.values.size()) {}

    void add(Node node);

private:
    const Graph& graph_;
    Plan& plan_;
    std::vector<Tensor> memory_;
};

/// One line for each node. `nameOfLayer` may be empty.
std::string toString(Graph graph, const std::function<std::string(int)>& nameOfLayer = {});

} // namespace ocl4dnn
