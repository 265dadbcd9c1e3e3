"""The docs' samples, built outside the checkout against each way of getting the plugin."""

import shutil
import sys

import pytest

from conftest import BUILD, DIGITS, SOURCE, assert_ran_on_device, doc_samples, run, write_sample


def build_and_classify(folder, sample, *definitions):
    folder.mkdir()
    write_sample("classify.cpp", folder)
    write_sample(sample, folder)
    run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *definitions)
    run("cmake", "--build", folder / "build", "--target", "classify")
    assert_ran_on_device(run(folder / "build/classify", DIGITS).stdout)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_every_sample_of_the_docs_is_run_here():
    names = {
        "classify.cpp",
        "each_gpu.cpp",
        "classify.py",
        "example.py",
        "installed/CMakeLists.txt",
        "fetched/CMakeLists.txt",
    }
    assert set(doc_samples()) == names


def test_find_package_in_a_moved_tree(prefix, tmp_path):
    build_and_classify(tmp_path / "project", "installed/CMakeLists.txt", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_pkg_config_and_one_net_per_context(prefix, tmp_path):
    folder = next(prefix.rglob("pkgconfig"))
    flags = run("pkg-config", "--cflags", "--libs", "ocl4dnn", PKG_CONFIG_PATH=folder).stdout.split()
    run("c++", write_sample("each_gpu.cpp", tmp_path), "-Wl,--as-needed", *flags, cwd=tmp_path)
    output = run(tmp_path / "a.out", DIGITS, "Portable:CPU:", "Portable:CPU:0", LD_LIBRARY_PATH=folder.parent).stdout
    assert_ran_on_device(output)
    assert output.count("device us") == 2


def test_the_installed_python_module(prefix, tmp_path):
    modules = prefix / "lib/python3/dist-packages"
    assert (modules / "ocl4dnn/py.typed").exists()
    assert_ran_on_device(run(sys.executable, write_sample("classify.py", tmp_path), DIGITS, PYTHONPATH=modules).stdout)


def test_only_the_public_api_is_exported():
    symbols = run("nm", "-DC", "--defined-only", "--format=just-symbols", BUILD / "lib/libocl4dnn.so").stdout
    header = (SOURCE / "plugin/include/ocl4dnn/plugin.hpp").read_text()
    names = {line.split("(")[0].split("[")[0] for line in symbols.splitlines() if not line.startswith("ocl4dnn_")}
    assert "ocl4dnn::registerLayers" in names
    assert all(f" {name.removeprefix('ocl4dnn::')}(" in header for name in names)


def test_fetch_content_builds_no_tests(tmp_path):
    origin = shutil.copytree(SOURCE, tmp_path / "origin", ignore=shutil.ignore_patterns(".*", "build*", "gpu-pack"))
    run("git", "init", "-b", "main", cwd=origin)
    run("git", "add", ".", cwd=origin)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Copy", cwd=origin)
    build_and_classify(tmp_path / "project", "fetched/CMakeLists.txt", f"-DOCL4DNN_URL={origin.as_uri()}")
    assert "ocl4dnn_tests" not in (tmp_path / "project/build/build.ninja").read_text()


def test_the_debian_package(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    package = next(tmp_path.glob("*.deb"))
    assert "libopencv-dnn" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    output = run(tmp_path / "root/usr/bin/ocl4dnn", "run", DIGITS, "--no-compare", "--layers").stdout
    assert_ran_on_device(output)
    modules = tmp_path / "root/usr/lib/python3/dist-packages"
    assert_ran_on_device(run(sys.executable, write_sample("classify.py", tmp_path), DIGITS, PYTHONPATH=modules).stdout)


@pytest.mark.parametrize("version", ["4.5.4", "5.0.0"])
def test_other_opencv_releases_are_refused_with_the_range(version, tmp_path):
    (tmp_path / "OpenCVConfig.cmake").touch()
    (tmp_path / "OpenCVConfigVersion.cmake").write_text(f"set(PACKAGE_VERSION {version})")
    error = run("cmake", "-S", SOURCE, "-B", tmp_path / "build", f"-DOpenCV_DIR={tmp_path}", status=1).stderr
    assert f"OpenCV 4.6 to 4.14 and 5.1, but found {version}" in " ".join(error.split())
