#include "plugin/cli/arguments.hpp"

#include <ocl4dnn/plugin.hpp>

#include <argp.h>
#include <cmath>
#include <filesystem>
#include <regex>
#include <strings.h>

namespace ocl4dnn::cli {
namespace {

enum Key {
    Image = 256,
    Shape,
    Scale,
    Mean,
    Deviation,
    Rgb,
    Output,
    Target,
    Precision,
    Strict,
    Runs,
    NoCompare,
    Json,
    CompiledGraph,
    Labels,
    Trace,
    Seconds
};

constexpr argp_option options[] = {
    {nullptr, 0, nullptr, 0, "Inputs, which are random unless an image is given:", 1},
    {"image", Image, "[NAME=]FILE", 0, "A grey or colour image, resized to the input's shape", 1},
    {"shape", Shape, "[NAME=]1x3x224x224", 0, "An input's shape, where the model has none or another is wanted", 1},
    {"mean", Mean, "A[,B,C]", 0, "Subtracted from the image's channels, first", 1},
    {"scale", Scale, "S", 0, "Then multiplied with them; a fraction such as 1/255 will do", 1},
    {"std", Deviation, "A[,B,C]", 0, "Then divided into them", 1},
    {"rgb", Rgb, nullptr, 0, "The model takes RGB, not BGR", 1},
    {nullptr, 0, nullptr, 0, "Running:", 2},
    {"output", Output, "NAME", 0, "A layer to read, instead of the model's outputs; may be repeated", 2},
    {"target", Target, "opencl|opencl_fp16", 0, "OpenCV's target", 2},
    {"precision", Precision, "fp32|tf32|fp16", 0, "The precision of products on matrix units", 2},
    {"strict", Strict, nullptr, 0, "Fail if a layer would run on the host", 2},
    {nullptr, 0, nullptr, 0, "For run:", 3},
    {"runs", Runs, "N", 0, "How many forwards to time (10)", 3},
    {"no-compare", NoCompare, nullptr, 0, "Leave out OpenCV's own OpenCL and CPU paths", 3},
    {"labels", Labels, "FILE", 0, "Class names, one per line", 3},
    {"json", Json, nullptr, 0, "Print only the report, as JSON", 3},
    {"graph", CompiledGraph, nullptr, 0, "Print only the compiled graph", 3},
    {"trace", Trace, "FILE", 0, "Write a timeline that Perfetto opens", 3},
    {nullptr, 0, nullptr, 0, "For tune:", 4},
    {"seconds", Seconds, "S", 0, "The time limit (60)", 4},
    {},
};

std::vector<std::string> splitAt(const std::string& text, const char* separators) {
    const std::regex pattern(separators);
    return {std::sregex_token_iterator(text.begin(), text.end(), pattern, -1), {}};
}

double number(const std::string& text, const char* option) {
    char* end = nullptr;
    double value = std::strtod(text.c_str(), &end);
    const bool hasDigits = end != text.c_str();
    if (*end == '/')
        value /= std::strtod(end + 1, &end);
    if (!hasDigits || *end != '\0' || !std::isfinite(value))
        CV_Error(cv::Error::StsBadArg, cv::format("--%s takes a number, not \"%s\"", option, text.c_str()));
    return value;
}

int positiveInteger(const std::string& text, const char* option) {
    const double value = number(text, option);
    if (value < 1 || value > INT_MAX || value != std::floor(value))
        CV_Error(cv::Error::StsBadArg, cv::format("--%s takes whole numbers from 1, not \"%s\"", option, text.c_str()));
    return static_cast<int>(value);
}

/// Lists are also typed as [1, 3, 224, 224].
std::vector<std::string> listItems(const std::string& text, const char* separators) {
    return splitAt(std::regex_replace(text, std::regex(R"(^[\s\[(]+|[\s\])]+$)"), ""), separators);
}

std::vector<double> numbers(const std::string& text, const char* option) {
    std::vector<double> values;
    for (const std::string& item : listItems(text, R"([,\s]+)"))
        values.push_back(number(item, option));
    return values;
}

/// A file's name may hold '=' too.
std::pair<std::string, std::string> namedValue(const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos || std::filesystem::exists(text))
        return {"", text};
    return {text.substr(0, equals), text.substr(equals + 1)};
}

int targetNamed(const char* name) {
    if (strcasecmp(name, "opencl") != 0 && strcasecmp(name, "opencl_fp16") != 0)
        CV_Error(cv::Error::StsBadArg, cv::format("unknown target \"%s\"; use one of: opencl, opencl_fp16", name));
    return strcasecmp(name, "opencl") == 0 ? cv::dnn::DNN_TARGET_OPENCL : cv::dnn::DNN_TARGET_OPENCL_FP16;
}

void takePositional(Arguments& arguments, const std::string& text, unsigned position) {
    if (position == 0 && text != "run" && text != "tune" && text != "info")
        CV_Error(cv::Error::StsBadArg, "unknown command \"" + text + "\"; use one of: run, tune, info");
    if (position > (arguments.command == "info" ? 0 : 2))
        CV_Error(cv::Error::StsBadArg, "unexpected argument \"" + text + "\"");
    (position == 0 ? arguments.command : position == 1 ? arguments.model : arguments.config) = text;
}

bool take(Arguments& arguments, int key, const char* text, const argp_state& state) {
    switch (key) {
    case Image:
        arguments.images.insert_or_assign(namedValue(text).first, namedValue(text).second);
        break;
    case Shape: {
        std::vector<int>& shape = arguments.shapes[namedValue(text).first] = {};
        for (const std::string& item : listItems(namedValue(text).second, R"([xX,\s]+)"))
            shape.push_back(positiveInteger(item, "shape"));
        break;
    }
    case Scale:
        arguments.scale = number(text, "scale");
        break;
    case Mean:
        arguments.mean = numbers(text, "mean");
        break;
    case Deviation:
        arguments.deviation = numbers(text, "std");
        break;
    case Rgb:
        arguments.rgb = true;
        break;
    case Output:
        arguments.outputs.emplace_back(text);
        break;
    case Target:
        arguments.target = targetNamed(text);
        break;
    case Precision:
        setOption("precision", text);
        break;
    case Strict:
        setOption("strict", "1");
        break;
    case Runs:
        arguments.runs = positiveInteger(text, "runs");
        break;
    case NoCompare:
        arguments.compare = false;
        break;
    case Json:
        arguments.json = true;
        break;
    case CompiledGraph:
        arguments.graph = true;
        break;
    case Labels:
        arguments.labels = text;
        break;
    case Trace:
        arguments.trace = text;
        break;
    case Seconds:
        arguments.seconds = positiveInteger(text, "seconds");
        break;
    case ARGP_KEY_ARG:
        takePositional(arguments, text, state.arg_num);
        break;
    case ARGP_KEY_END:
        if (arguments.command != "info" && arguments.model.empty())
            argp_usage(&state);
        if (arguments.graph && arguments.json)
            CV_Error(cv::Error::StsBadArg, "--graph and --json each print only their own output; give one of them");
        break;
    default:
        return false;
    }
    return true;
}

error_t parseKey(int key, char* text, argp_state* state) {
    try {
        return take(*static_cast<Arguments*>(state->input), key, text, *state) ? 0 : ARGP_ERR_UNKNOWN;
    } catch (const cv::Exception& error) {
        argp_failure(state, argp_err_exit_status, 0, "%s", error.err.c_str());
        return EINVAL;
    }
}

} // namespace

Arguments parseArguments(int argc, char** argv) {
    const argp parser{
        options,
        parseKey,
        "run MODEL [CONFIG]\ntune MODEL [CONFIG]\ninfo",
        "Runs a model through the ocl4dnn plugin, tunes the plugin for it, or describes the OpenCL devices.",
        nullptr,
        nullptr,
        nullptr};
    Arguments arguments;
    argp_err_exit_status = 2;
    argp_parse(&parser, argc, argv, 0, nullptr, &arguments);
    return arguments;
}

} // namespace ocl4dnn::cli
