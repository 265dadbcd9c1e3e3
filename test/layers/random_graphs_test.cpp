// Seeded random graphs against their definitions in FP64, while everything changes that a program can change.
// OCL4DNN_TEST_GRAPHS sets their number for each test, and OCL4DNN_TEST_FIRST_GRAPH repeats one that failed.
#include "test/layers/random_graph.hpp"

namespace ocl4dnn::test {
namespace {

enum class Numbers { Fp32, Fp16, Int8 };

/// Against the size of usual values too, since a random graph may cancel to nearly nothing.
testing::AssertionResult agrees(const Array& actual, const Array& expected, double tolerance) {
    const double scale = std::max(cv::norm(expected.values), 0.25 * std::sqrt(expected.values.size()));
    if (actual.values.size() == expected.values.size() && cv::norm(actual.values, expected.values) <= tolerance * scale)
        return testing::AssertionSuccess();
    return isClose(actual, expected, 0);
}

class Scenario {
public:
    explicit Scenario(Numbers numbers)
        : numbers_(numbers), graph_(numbers == Numbers::Int8), wanted_(graph_.drawOutputs()),
          net_(graph_.net.spec.build(target())) {
        // OpenCV demotes the FP16 target on some devices.
        setOption(net_, "precision", numbers == Numbers::Fp16 ? "fp16" : "fp32");
    }

    /// Returns how many layers were fused in the end.
    int play() {
        SCOPED_TRACE(graph_.describe());
        check();
        for (int round = 0; round < 4 && !testing::Test::HasFailure(); ++round) {
            if (round > 0)
                change();
            graph_.drawInput(shape_);
            check();
        }
        const Report layers = report(net_);
        return static_cast<int>(std::count_if(layers.begin(), layers.end(),
                                              [](const LayerReport& layer) { return layer.place == Place::Fused; }));
    }

private:
    int target() const { return numbers_ == Numbers::Fp16 ? DNN_TARGET_OPENCL_FP16 : DNN_TARGET_OPENCL; }

    void change() {
        const int what = pick(0, 4);
        history_ += std::array{" shape", " outputs", " weights", " target", " fusion"}[what];
        if (what == 0) {
            shape_ = 1 - shape_;
        } else if (what == 1) {
            wanted_ = graph_.drawOutputs();
        } else if (what == 2) {
            changeWeights();
        } else if (what == 3) {
            visitTheCpu();
        } else {
            net_.enableFusion(fuses_ = !fuses_);
        }
    }

    /// What OpenCV's own layers compute there is not checked. Their fusion of a sum throws on some graphs.
    void visitTheCpu() {
        net_.setPreferableTarget(DNN_TARGET_CPU);
        try {
            forward();
        } catch (const cv::Exception& error) {
            cv::dnn::Net plain = graph_.net.spec.build(DNN_TARGET_CPU, Layers::OpenCVs);
            if (error.err.find("left in halves") == std::string::npos) {
                EXPECT_THROW(graph_.net.spec.run(plain, wanted_), cv::Exception) << error.what();
            }
        }
        net_.setPreferableTarget(target());
    }

    void changeWeights() {
        const int layer = graph_.drawWeights();
        for (int i = 0; layer > 0 && i < static_cast<int>(graph_.net.spec.layers[layer - 1].first.blobs.size()); ++i)
            net_.setParam(layer, i, graph_.net.spec.layers[layer - 1].first.blobs[i]);
    }

    /// The first output of each layer: a max pooling that nothing reads has two.
    std::vector<cv::Mat> forward() {
        std::vector<cv::String> names(wanted_.size());
        std::transform(wanted_.begin(), wanted_.end(), names.begin(), layerName);
        net_.setInput(graph_.net.spec.inputs[0]);
        std::vector<cv::Mat> outputs;
        net_.forward(outputs, names);
        return outputs;
    }

    void check() {
        const std::vector<Array> expected = graph_.net.values();
        SCOPED_TRACE("input " + toString(expected[0].shape) + ", outputs " + toString(wanted_) +
                     ", after changes of:" + history_);
        std::vector<cv::Mat> outputs;
        ASSERT_NO_THROW(outputs = forward());
        for (const LayerReport& layer : report(net_))
            ASSERT_NE(layer.place, Place::Host) << layer.name << ": " << layer.reason;
        const double tolerance = numbers_ == Numbers::Int8 ? 0 : numbers_ == Numbers::Fp16 ? 1e-2 : 1e-5;
        for (size_t i = 0; i < wanted_.size(); ++i)
            ASSERT_TRUE(agrees(Array(outputs[i]), expected[wanted_[i]], tolerance)) << "layer " << wanted_[i] << '\n'
                                                                                    << describeGraph(net_);
    }

    Numbers numbers_;
    RandomGraph graph_;
    std::vector<int> wanted_;
    cv::dnn::Net net_;
    int shape_ = 0;
    bool fuses_ = true;
    std::string history_;
};

void playGraphs(Numbers numbers) {
    const int first = settingOr("OCL4DNN_TEST_FIRST_GRAPH", 0);
    const int count = settingOr("OCL4DNN_TEST_GRAPHS", 3);
    int fused = 0;
    for (int graph = first; graph < first + count && !testing::Test::HasFailure(); ++graph) {
        SCOPED_TRACE("graph " + std::to_string(graph));
        seedRandom(3 * graph + static_cast<int>(numbers));
        fused += Scenario(numbers).play();
    }
    EXPECT_TRUE(fused > 0 || count < 10);
}

} // namespace

TEST(RandomGraphs, Fp32) {
    playGraphs(Numbers::Fp32);
}

TEST(RandomGraphs, Fp16) {
    playGraphs(Numbers::Fp16);
}

TEST(RandomGraphs, Int8) {
    playGraphs(Numbers::Int8);
}

} // namespace ocl4dnn::test
