// OpenCV's other modules on top of the plugin. A program of its own, as these libraries are too heavy for a GPU pack.
#include "test/support/nets.hpp"

#include <opencv2/dnn_superres.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <opencv2/objdetect.hpp>

namespace ocl4dnn::test {

class OtherModules : public testing::Test {
protected:
    void SetUp() override {
        const char* models = std::getenv("OCL4DNN_TEST_MODELS");
        if (models == nullptr)
            GTEST_SKIP() << "OCL4DNN_TEST_MODELS is not set";
        folder = std::string(models) + '/';
        cv::resize(cv::imread(folder + "astronaut.png"), photo, {320, 320}, 0, 0, cv::INTER_AREA);
    }

    /// Runs with OpenCV's CPU layers, then with the plugin, whose report is read while `run`'s net still exists.
    template <class Run>
    static void expectSameAsCpu(double tolerance, const Run& run) {
        unregisterLayers();
        const cv::Mat expected = run(DNN_TARGET_CPU, [] {});
        registerLayers();
        const cv::Mat actual = run(DNN_TARGET_OPENCL, [] {
            const Report layers = report();
            EXPECT_GT(layers.size(), 10U);
            for (const LayerReport& layer : layers)
                EXPECT_NE(layer.place, Place::Host) << layer.name << ": " << layer.reason;
        });
        ASSERT_FALSE(expected.empty());
        EXPECT_TRUE(isClose(actual, expected, tolerance));
    }

    std::string folder;
    cv::Mat photo;
};

TEST_F(OtherModules, SuperResolutionWithItsOwnLayer) {
    const cv::dnn_superres::DnnSuperResImpl registersItsLayer;
    cv::Mat grey;
    cv::cvtColor(photo(cv::Rect(100, 40, 64, 48)), grey, cv::COLOR_BGR2GRAY);
    expectSameAsCpu(1e-4, [&](int target, const auto& inspect) {
        cv::dnn::Net net = cv::dnn::readNet(folder + "FSRCNN_x3.pb");
        net.setPreferableTarget(target);
        net.setInput(cv::dnn::blobFromImage(grey, 1.0 / 255));
        cv::Mat result = net.forward().clone();
        inspect();
        return result;
    });
    expectSameAsCpu(1e-3, [&](int target, const auto& inspect) {
        cv::dnn_superres::DnnSuperResImpl model;
        model.readModel(folder + "FSRCNN_x3.pb");
        model.setModel("fsrcnn", 3);
        model.setPreferableTarget(target);
        cv::Mat result;
        model.upsample(grey, result);
        inspect();
        return result;
    });
}

TEST_F(OtherModules, FaceDetectorYN) {
    if (!OCL4DNN_OPENCV_SINCE(8))
        GTEST_SKIP() << "this OpenCV's FaceDetectorYN takes an older model";
    expectSameAsCpu(1e-4, [&](int target, const auto& inspect) {
        const auto detector = cv::FaceDetectorYN::create(folder + "yunet_n_320_320.onnx", "", photo.size(), 0.6F, 0.3F,
                                                         50, cv::dnn::DNN_BACKEND_OPENCV, target);
        cv::Mat faces;
        detector->detect(photo, faces);
        inspect();
        EXPECT_EQ(faces.rows, 1);
        return faces;
    });
}

TEST_F(OtherModules, DetectionModelFindsThePerson) {
    expectSameAsCpu(1e-4, [&](int target, const auto& inspect) {
        cv::dnn::DetectionModel model(folder + "yolo-fastest-1.1.weights", folder + "yolo-fastest-1.1.cfg");
        model.setInputParams(1.0 / 255, photo.size(), {}, true);
        model.setPreferableTarget(static_cast<cv::dnn::Target>(target));
        std::vector<int> classes;
        std::vector<float> scores;
        std::vector<cv::Rect> boxes;
        model.detect(photo, classes, scores, boxes, 0.5F, 0.4F);
        inspect();
        EXPECT_EQ(classes, std::vector<int>{0});
        return cv::Mat(scores, true);
    });
}

TEST(ModelClasses, ClassificationModelReadsTheSeven) {
    cv::dnn::ClassificationModel model(sourceFile("plugin/example/digits.onnx"));
    model.setInputParams(1.0 / 255, {8, 8});
    model.setPreferableTarget(DNN_TARGET_OPENCL);
    EXPECT_EQ(model.classify(cv::imread(sourceFile("plugin/example/seven.png"), cv::IMREAD_GRAYSCALE)).first, 7);
    EXPECT_TRUE(ranOnDevice(model.getNetwork_()));
}

} // namespace ocl4dnn::test
