#include "test/layers/catalogue.hpp"

#include <numeric>

namespace ocl4dnn::test {
namespace {

using Cases = std::vector<LayerCase>;
const Shape catalogueImage{2, 6, 9, 10};

Cases windowCases() {
    const Shape& image = catalogueImage;
    const auto pool = [](Params more) {
        more.insert(more.begin(), {{"kernel_size", 3}, {"stride", 2}});
        return LayerSpec{"Pooling", more};
    };
    const auto deconvolution = [](Params more, int outputs) {
        more.insert(more.begin(), {{"kernel_size", 3}, {"stride", 2}, {"num_output", 4}});
        return LayerSpec{"Deconvolution", more, {randomMat({6, outputs, 3, 3}), randomMat({1, 4})}};
    };
    Cases cases{
        {convolutionSpec(3, 8, 3, {{"group", 2}, {"dilation", 2}}), {image}},
        {convolutionSpec(1, 12, 5, {{"group", 6}}, false), {image}},
        {convolutionSpec(6, 5, 4, {{"pad_mode", "SAME"}, {"stride", 2}}), {image}},
        {convolutionSpec(6, 5, 3, {{"pad_mode", "VALID"}}), {image}},
        {{"Convolution", {{"kernel_size", 3}, {"num_output", 4}, {"stride", 2}}, {randomMat({4, 6, 3})}}, {{2, 6, 21}}},
        {{"Convolution",
          {{"kernel_size", ints({2, 3, 3})}, {"num_output", 4}, {"pad", ints({1, 1, 1, 1, 1, 1})}},
          {randomMat({4, 3, 2, 3, 3})}},
         {{1, 3, 4, 6, 7}}},
        {{"Convolution", {{"kernel_size", 3}, {"num_output", 4}}}, {image, {4, 6, 3, 3}, {4, 1}}},
        {deconvolution({{"pad", 1}, {"adj", 1}}, 4), {image}},
        {deconvolution({{"pad_mode", "SAME"}, {"adj", 1}, {"group", 2}}, 2), {image}},
        {pool({{"pool", "max"}}), {image}},
        {pool({{"pool", "max"}, {"pad_mode", "SAME"}}), {image}},
        {pool({{"pool", "ave"}, {"pad", 1}}), {image}},
        {pool({{"pool", "ave"}, {"pad", 1}, {"ave_pool_padded_area", false}, {"ceil_mode", false}}), {image}},
        {pool({{"pool", "sum"}}), {image}},
        {pool({{"pool", "max"}}), {{2, 3, 17}}},
        {{"Pooling", {{"pool", "ave"}, {"kernel_size", ints({2, 2, 3})}, {"stride", ints({1, 2, 2})}}},
         {{1, 2, 4, 6, 7}}},
        {{"Pooling", {{"pool", "ave"}, {"global_pooling", true}}}, {image}},
        {{"Pooling", {{"pool", "max"}, {"global_pooling_h", true}}}, {image}},
    };
#if OCL4DNN_OPENCV_SINCE(7)
    cases.push_back({convolutionSpec(6, 5, 3, {{"pad", ints({0, 1, 2, 0})}}), {image}});
#endif
    return cases;
}

Cases productCases() {
    const auto gemm = [](const Shape& bias, int rank) {
        const Params params{{"transB", true}, {"alpha", 0.5},      {"beta", 2.0},         {"constB", true},
                            {"constC", true}, {"have_bias", true}, {"real_ndims_C", rank}};
        return LayerCase{{"Gemm", params, {randomMat({13, 17}), randomMat(bias)}}, {{11, 17}}};
    };
    const auto lstm = [](int directions, Params params) {
        const int gates = directions * 4 * 5;
        params.emplace_back("bidirectional", directions == 2);
        return LayerSpec{"LSTM",
                         params,
                         {randomMat({gates, 5}), randomMat({gates, 7}), randomMat({1, gates}),
                          randomMat({directions * 2, 5}), randomMat({directions * 2, 5})}};
    };
    LayerSpec peepholes = lstm(1, {{"use_peephole", true}, {"forget_bias", 1.0}});
    for (int gate = 0; gate < 3; ++gate)
        peepholes.blobs.push_back(cv::Mat::diag(randomMat({5, 1})));
    return {
        {{"InnerProduct", {{"num_output", 7}}, {randomMat({7, 540}), randomMat({1, 7})}}, {catalogueImage}},
        {{"InnerProduct", {{"num_output", 7}, {"axis", 3}, {"bias_term", false}}, {randomMat({7, 10})}},
         {catalogueImage}},
        {{"InnerProduct"}, {{2, 3, 5, 7}, {2, 3, 7, 4}}},
        gemm({13}, 1),
        gemm({1, 13}, 2),
        gemm({11, 1}, 2),
        gemm({11, 13}, 2),
        gemm({1}, 0),
        {{"Gemm", {{"transA", true}, {"have_bias", true}, {"real_ndims_C", 2}}}, {{17, 11}, {17, 13}, {1, 13}}},
        {{"MatMul", {{"transB", true}}}, {{2, 3, 5, 7}, {2, 3, 4, 7}}},
        {{"MatMul", {}, {randomMat({7, 9})}}, {{2, 5, 7}}},
        {{"Attention", {{"num_heads", 2}, {"qkv_hidden_sizes", ints({8, 8, 8})}}}, {{2, 9, 8}, {8, 24}, {24, 1}}},
        {lstm(2, {{"produce_cell_output", true}}), {{6, 2, 7}}, 2},
        {lstm(1, {{"reverse", true}, {"use_cell_clip", true}, {"cell_clip", 0.3}}), {{6, 2, 7}}},
        {lstm(1, {{"use_timestamp_dim", false}}), {{2, 7}}},
        {peepholes, {{6, 2, 7}}},
        {{"GRU",
          {{"bidirectional", true}},
          {randomMat({30, 5}), randomMat({30, 7}), randomMat({1, 60}), randomMat({4, 5})}},
         {{6, 2, 7}}},
    };
}

Cases arithmeticCases() {
    const Shape& image = catalogueImage;
    const Shape vector{2, 6, 1, 1};
    Cases cases{
        {{"ReLU", {{"negative_slope", 0.1}}}, {image}},
        {{"ChannelsPReLU", {}, {randomMat({1, 6})}}, {image}},
        {{"Power", {{"power", 1.5}, {"scale", 0.5}, {"shift", 2.0}}}, {image}},
        {{"Exp", {{"base", 2.0}, {"scale", 0.5}, {"shift", 1.0}}}, {image}},
        {{"Dropout", {{"scale_train", false}, {"dropout_ratio", 0.25}}}, {image}},
        {batchNormSpec(6), {image}},
        {{"BatchNorm", {}, {randomMat({1, 6}), randomMat({1, 6}, 1, 2), randomMat({1}, 2, 3)}}, {image}},
        {{"Scale", {{"bias_term", true}}, {randomMat({1, 6}), randomMat({1, 6})}}, {image}},
        {{"Scale", {{"axis", 0}}}, {image, {2, 6}}},
        {{"Scale", {{"axis", 2}}, {randomMat({9, 10})}}, {image}},
        {{"Shift", {}, {randomMat({2, 6})}}, {image}},
        {{"Compare", {{"mode", "greater"}}, {cv::Mat::zeros(2, 6, CV_32F)}}, {image}},
        {{"Eltwise", {{"coeff", reals({1, -2, 0.5})}}}, {image, image, vector}},
        {{"Eltwise", {{"output_channels_mode", "input_0"}}}, {image, {2, 4, 9, 10}, {2, 5, 9, 10}}},
        {{"Eltwise", {{"output_channels_mode", "input_0_truncate"}}}, {image, {2, 8, 9, 10}}},
        {{"Eltwise", {{"output_channels_mode", "max_input_channels"}}}, {{2, 4, 9, 10}, image}},
        {{"NaryEltwise", {{"operation", "sub"}}}, {{2, 1, 9, 1}, {6, 1, 10}}},
    };
    for (const char* operation : {"prod", "max", "min", "div"})
        cases.push_back({{"Eltwise", {{"operation", operation}}}, {image, image}, 1, 0.5, 2});
    return cases;
}

Cases reductionCases() {
    const Shape& image = catalogueImage;
    Cases cases{
        {{"Softmax"}, {image}},
        {{"Softmax", {{"axis", 0}, {"log_softmax", true}}}, {image}},
        {{"SoftMax", {{"axis", 2}}}, {image}},
        {{"LRN", {{"local_size", 3}, {"alpha", 0.5}}}, {image}},
        {{"LRN", {{"norm_region", "WITHIN_CHANNEL"}, {"alpha", 0.1}, {"norm_by_size", false}}}, {image}},
        {{"MVN"}, {image}},
        {{"MVN", {{"across_channels", true}, {"normalize_variance", false}}}, {image}},
        {{"Normalize", {{"across_spatial", false}}, {randomMat({6, 1})}}, {image}},
        {{"NormalizeBBox", {{"p", 1.0}}}, {image}},
        {{"LayerNormalization", {{"axis", 2}}}, {image, {9, 10}, {9, 10}}},
        {{"InstanceNormalization"}, {image, {6, 1}, {6, 1}}},
        {{"GroupNormalization", {{"num_groups", 3}}}, {image, {6, 1}, {6, 1}}},
        {{"Arg", {{"op", "max"}, {"axis", 1}}}, {image}, 1, 0, 0, 0, 50},
        {{"Arg", {{"op", "min"}, {"axis", -1}, {"keepdims", 0}, {"select_last_index", 1}}}, {image}, 1, 0, 0, 0, 50},
    };
#if OCL4DNN_OPENCV_SINCE(8)
    cases.push_back({{"Reduce", {{"reduce", "mean"}, {"axes", ints({1, -1})}, {"keepdims", false}}}, {image}});
    cases.push_back({{"Reduce", {{"reduce", "l2"}}}, {image}});
#else
    cases.push_back(
        {{"Reduce", {{"reduce", "ave"}, {"deleted_dims", ints({9, 10})}, {"target_dims", ints({2, 6})}}}, {image}});
#endif
    return cases;
}

Cases movementCases() {
    const Shape& image = catalogueImage;
    const auto resize = [&](const char* interpolation, const char* flag) {
        return LayerCase{{"Resize", {{"interpolation", interpolation}, {flag, true}, {"height", 14}, {"width", 7}}},
                         {image}};
    };
    Cases cases{
        {{"Concat", {{"axis", -2}}}, {image, {2, 6, 3, 10}, image}},
        {{"Concat", {{"padding", true}}}, {image, {2, 3, 5, 6}}},
        {{"Split"}, {image}, 3},
        {{"Slice", {{"axis", 1}, {"slice_point", ints({1, 4})}}}, {image}, 3},
        {{"Slice", {{"axis", 3}}}, {image}, 2},
        {{"Slice", {{"begin", ints({0, 1, -5, 2})}, {"size", ints({-1, 3, -1, 4})}}}, {image}},
        {{"Slice", {{"begin", ints({0, 1, 0, 1})}, {"end", ints({2, 6, 9, -1})}, {"steps", ints({1, 2, 3, 2})}}},
         {image}},
        {{"Crop", {{"offset", ints({1, 3})}}}, {image, {2, 6, 4, 5}}},
        {{"Permute", {{"order", ints({0, 3, 1, 2})}}}, {image}},
        {{"ShuffleChannel", {{"group", 3}}}, {image}},
        {{"Reorg"}, {{2, 8, 6, 4}}},
        {{"DepthToSpace", {{"blocksize", 2}}}, {{2, 8, 3, 5}}},
        {{"DepthToSpace", {{"blocksize", 2}, {"mode", "CRD"}}}, {{2, 8, 3, 5}}},
        {{"SpaceToDepth", {{"blocksize", 2}}}, {{2, 3, 4, 6}}},
        {{"Reshape", {{"dim", ints({2, -1, 5})}}}, {image}},
        {{"Flatten"}, {image}},
        {{"Identity"}, {image}},
        {{"Padding", {{"paddings", ints({1, 0, 2, 1, 0, 3})}, {"input_dims", 3}, {"value", 0.5}}}, {image}},
        {{"Padding", {{"paddings", ints({0, 0, 0, 0, 2, 1, 3, 2})}, {"type", "reflect"}}}, {image}},
        {{"Tile", {{"repeats", ints({2, 2, 3, 2})}}}, {image}},
        {{"Expand", {{"shape", ints({3, 2, 4, 5})}}}, {{2, 1, 5}}},
        {{"Gather", {{"axis", 2}}}, {image, {3, 4}}, 1, -1, 1, 1, 9},
        {{"GatherElements", {{"axis", 1}}}, {image, {2, 3, 9, 10}}, 1, -1, 1, 1, 6},
        {{"CumSum", {{"axis", 3}, {"exclusive", 1}}}, {image}},
        {{"Scatter", {{"axis", 1}, {"reduction", "add"}}}, {image, image, image}, 1, -1, 1, 1, 6},
        resize("nearest", "plain"),
        resize("nearest", "align_corners"),
        resize("nearest", "half_pixel_centers"),
        resize("bilinear", "plain"),
        resize("bilinear", "align_corners"),
        resize("bilinear", "half_pixel_centers"),
        resize("opencv_linear", "plain"),
        {{"Resize", {{"interpolation", "nearest"}}}, {image, {1, 1, 20, 25}}},
        {{"Interp", {{"zoom_factor", 2}}}, {image}},
    };
#if OCL4DNN_OPENCV_SINCE(7)
    cases.push_back(
        {{"Slice", {{"begin", ints({0, 0, 8, 0})}, {"end", ints({2, 6, 1, 10})}, {"steps", ints({1, 1, -2, 1})}}},
         {image}});
#endif
    return cases;
}

Cases detectionCases() {
    const auto region = [](Params more) {
        more.insert(more.begin(), {{"classes", 3}, {"anchors", 2}, {"nms_threshold", 0.0}, {"thresh", -1.0}});
        return LayerSpec{"Region", more, {randomMat({1, 4}, 1, 5)}};
    };
    const Params priors{{"min_size", 4.0}, {"max_size", 9.0}, {"aspect_ratio", 2.0},
                        {"variance", 0.1}, {"flip", true},    {"clip", true}};
    Cases cases{
        {region({{"logistic", true}, {"scale_x_y", 1.2}}), {{2, 4, 5, 16}, {2, 3, 32, 40}}},
        {region({{"softmax", true}, {"classfix", -1}}), {{1, 4, 5, 16}}},
        {{"PriorBox", priors}, {catalogueImage, {2, 3, 36, 40}}},
    };
    // OpenCV 4.6 leaves the objectness of these unwritten.
    if (OCL4DNN_OPENCV_SINCE(10))
        cases.push_back({region({{"logistic", true}, {"new_coords", 1}}), {{1, 4, 5, 16}}, 1, 0, 1});
    return cases;
}

} // namespace

NetSpec LayerCase::net() const {
    NetSpec spec;
    std::vector<Pin> pins;
    for (const Shape& shape : inputs) {
        const int port = static_cast<int>(pins.size());
        spec.inputs.push_back(port < firstIndexInput ? randomMat(shape, least, most)
                                                     : randomArray(shape, Type::I32, 0, indexLimit - 1).toMat());
        pins.emplace_back(0, port);
    }
    spec.add(layer, pins);
    for (int port = 0; port < outputs; ++port)
        spec.add({"Identity"}, {{1, port}});
    return spec;
}

std::vector<int> LayerCase::outputLayers() const {
    std::vector<int> ids(outputs);
    std::iota(ids.begin(), ids.end(), 2);
    return ids;
}

std::vector<LayerCase> layerCatalogue() {
    Cases present;
    for (const Cases& cases :
         {windowCases(), productCases(), arithmeticCases(), reductionCases(), movementCases(), detectionCases()})
        std::copy_if(cases.begin(), cases.end(), std::back_inserter(present),
                     [](const LayerCase& problem) { return hasType(problem.layer.type); });
    return present;
}

} // namespace ocl4dnn::test
