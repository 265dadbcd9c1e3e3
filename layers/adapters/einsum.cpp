// Einsum as views, sums and matrix products, from left to right.
#include "layers/adapters/adapters.hpp"
#include "layers/adapters/parts.hpp"

#include <sstream>

namespace ocl4dnn::adapters {
namespace {

/// A view with one letter for each axis. The axes of an ellipsis get digits, counted from the last.
struct Term {
    Tensor view;
    std::string letters;

    int size(char letter) const { return view.shape[letters.find(letter)]; }
};

bool holds(const std::string& letters, char letter) {
    return letters.find(letter) != std::string::npos;
}

std::string among(std::string letters, const std::string& others, bool isAmong = true) {
    const auto isDropped = [&](char letter) { return holds(others, letter) != isAmong; };
    letters.erase(std::remove_if(letters.begin(), letters.end(), isDropped), letters.end());
    return letters;
}

std::string spelledOut(std::string letters, size_t ellipsisAxes) {
    const std::string digits = "9876543210";
    if (const size_t dots = letters.find("..."); dots != std::string::npos)
        letters.replace(dots, 3, digits.substr(digits.size() - std::min(ellipsisAxes, digits.size())));
    return letters;
}

/// A repeated letter takes a diagonal. Axes of size 1 are dropped, since they broadcast.
Term termOf(const Tensor& in, const std::string& letters) {
    if (letters.size() != in.shape.size() && in.count() != 1)
        throw Unsupported("the term \"" + letters + "\" does not fit an input of shape " + toString(in.shape));
    Term term{{in.storage, in.type, {}, {}, in.offset}, ""};
    for (int axis = 0; axis < in.rank(); ++axis) {
        if (in.shape[axis] == 1)
            continue;
        if (holds(term.letters, letters[axis])) {
            requireEqual("a diagonal's width", in.shape[axis], "its height", term.size(letters[axis]));
            term.view.strides[term.letters.find(letters[axis])] += in.strides[axis];
            continue;
        }
        term.letters += letters[axis];
        term.view.shape.push_back(in.shape[axis]);
        term.view.strides.push_back(in.strides[axis]);
    }
    return term;
}

/// With one more axis in front, so that a scalar has one too.
Tensor inOrder(const Term& term, const std::string& letters) {
    Tensor view{term.view.storage, term.view.type, {1}, {0}, term.view.offset};
    for (const char letter : letters) {
        view.shape.push_back(term.size(letter));
        view.strides.push_back(term.view.strides[term.letters.find(letter)]);
    }
    return view;
}

Term summedTo(Graph& graph, const Term& term, const std::string& needed) {
    std::vector<int> axes;
    for (const char letter : among(term.letters, needed, false))
        axes.push_back(static_cast<int>(term.letters.find(letter)));
    return axes.empty() ? term : termOf(reduced(graph, Reduction::Sum, term.view, axes), term.letters);
}

Term product(Graph& graph, const Term& left, const Term& right, const std::string& needed) {
    const std::string shared = among(left.letters, right.letters);
    for (const char letter : shared)
        requireEqual("an axis of one input", left.size(letter), "the same of another", right.size(letter));
    const std::string batch = among(shared, needed);
    const std::string summed = among(shared, needed, false);
    const std::string rows = among(left.letters, shared, false);
    const std::string columns = among(right.letters, shared, false);
    Shape shape = inOrder(left, batch + rows).shape;
    for (const char letter : columns)
        shape.push_back(right.size(letter));
    const Tensor out = graph.addValue(shape, left.view.type);
    const Term result{out, ' ' + batch + rows + columns};
    const auto stackShape = [&](const Term& term, const std::string& first, const std::string& second) {
        Shape stack = inOrder(term, batch).shape;
        stack.insert(stack.end(), {inOrder(term, first).count(), inOrder(term, second).count()});
        return stack;
    };
    const auto stack = [&](const Term& term, const std::string& first, const std::string& second) {
        const Tensor copy = computed(graph, term.view.type, inOrder(term, batch + first + second));
        return copy.reshaped(stackShape(term, first, second));
    };
    graph.add(MatMul{stack(left, rows, summed), stack(right, summed, columns),
                     out.reshaped(stackShape(result, rows, columns))});
    return termOf(out, result.letters);
}

/// The ellipsis, then the letters that occur once, in alphabetical order.
std::string impliedOutput(const std::string& inputs) {
    std::string letters;
    std::copy_if(inputs.begin(), inputs.end(), std::back_inserter(letters), [&](char letter) {
        return std::isalpha(static_cast<unsigned char>(letter)) != 0 && inputs.find(letter) == inputs.rfind(letter);
    });
    std::sort(letters.begin(), letters.end());
    return "..." + letters;
}

/// The letters of each input and of the output, with every ellipsis spelled out.
struct Equation {
    std::vector<std::string> inputs;
    std::string output;

    explicit Equation(const LayerView& layer) {
        const std::string text = among(layer.params.get<cv::String>("equation"), " ", false);
        const size_t arrow = text.find("->");
        std::istringstream terms(text.substr(0, arrow));
        std::string all;
        for (int input = 0; input < layer.inputCount(); ++input) {
            std::string letters;
            std::getline(terms, letters, ',');
            all += inputs.emplace_back(spelledOut(letters, layer.input(input).shape.size() + 3 - letters.size()));
        }
        output =
            among(spelledOut(arrow == std::string::npos ? impliedOutput(text) : text.substr(arrow + 2), SIZE_MAX), all);
    }
};

Shape einsumShape(const LayerView& layer) {
    const Equation equation(layer);
    Shape shape(equation.output.size(), 1);
    for (size_t axis = 0; axis < shape.size(); ++axis)
        for (int input = 0; input < layer.inputCount(); ++input)
            if (const size_t own = equation.inputs[input].find(equation.output[axis]);
                own < layer.input(input).shape.size())
                shape[axis] = std::max(shape[axis], layer.input(input).shape[own]);
    return shape;
}

void lowerEinsum(Graph& graph, const LayerView& layer) {
    const Equation equation(layer);
    std::vector<Term> terms;
    std::string all;
    for (int input = 0; input < layer.inputCount(); ++input)
        all += terms.emplace_back(termOf(layer.floatInput(input), equation.inputs[input])).letters;
    refuseIf(elementCount(einsumShape(layer)) != layer.output().count(), "this equation",
             "spell its output out after ->");
    const std::string output = among(equation.output, all);
    Term result = terms[0];
    for (size_t next = 1; next < terms.size(); ++next) {
        std::string needed = output;
        for (size_t later = next + 1; later < terms.size(); ++later)
            needed += terms[later].letters;
        const Term left = summedTo(graph, result, needed + terms[next].letters);
        result = product(graph, left, summedTo(graph, terms[next], needed + left.letters), needed);
    }
    const Tensor values = inOrder(summedTo(graph, result, output), output);
    graph.assign(layer.output().reshaped(values.shape), values);
}

} // namespace

const Adapter einsum = Adapter{lowerEinsum}.shapedBy(einsumShape);

} // namespace ocl4dnn::adapters
