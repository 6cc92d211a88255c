"""Reads every output with its format's own library.

    python clients.py SOURCES MOUNT

MOUNT shows the folder SOURCES, into which each test writes what it needs.
"""

import os
import sys
import unittest
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import ml_dtypes
import mrcfile
import netCDF4
import nibabel
import numpy as np
import ome_zarr.io
import ome_zarr.reader
import rasterio
import safetensors
import safetensors.numpy
import soundfile
import tifffile
import xarray
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import ArrayLike, DTypeLike, NDArray
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine

SOURCES, MOUNT = map(Path, sys.argv[1:3])
INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
NUMBERS = [*INTEGERS, "f2", "f4", "f8", "c8", "c16"]
PACKED = [("id", "u2"), ("mass", "f8"), ("tag", "S3")]


def items(shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    counts = np.random.default_rng(0).integers(0, 120, shape)
    return np.asarray(counts % 2 if dtype == "bool" else counts).astype(dtype)


def fresh(extension: str) -> Path:
    return SOURCES / f"{len(os.listdir(SOURCES))}.{extension}"


def opened(source: Path) -> Path:
    return MOUNT / f"{source.name}.d"


def from_npy(a: NDArray[Any]) -> Path:
    np.save(source := fresh("npy"), a)
    return opened(source)


def from_zarr(**options: object) -> Path:
    zarr.create_array(source := fresh("zarr"), **options)
    return opened(source)


def from_mrc(a: NDArray[Any]) -> Path:
    mrcfile.write(source := fresh("mrc"), a)
    return opened(source)


def same(got: ArrayLike, want: ArrayLike) -> None:
    assert_array_equal(got, want, strict=True)


class Images(unittest.TestCase):
    def test_mrc_holds_each_mode_and_the_voxel(self) -> None:
        for dtype in ("i1", "u1", "i2", "u2", "f2", "f4", "c8"):
            a = items((3, 5, 7), dtype)
            view = from_npy(a) / "axes/z=2nm,y=0.3nm,x=0.1nm"
            for name, want, voxel in (
                ("data.mrc", a, (1, 3, 20)),
                ("data.mrcs", a, (1, 3, 20)),
                ("frames/mrc/00000002.mrc", a[2], (1, 3, 0)),
            ):
                self.assertTrue(mrcfile.validate(view / name))
                with mrcfile.open(view / name) as mrc:
                    same(mrc.data, want.astype("u2" if dtype == "u1" else dtype))
                    assert_allclose(mrc.voxel_size.item(), voxel, 1e-6)
                    self.assertEqual((mrc.is_volume(), mrc.is_image_stack()), (name == "data.mrc", name == "data.mrcs"))

    def test_mrc_gives_mixed_sections_no_spacing(self) -> None:
        with mrcfile.open(from_npy(items((2, 3, 4, 5), "f4")) / "axes/t,z=2nm,y=1nm,x=1nm/data.mrc") as mrc:
            self.assertEqual((mrc.data.shape, mrc.voxel_size.item()), ((6, 4, 5), (10, 10, 0)))

    def test_mrc_keeps_its_axis_map_unless_transposed(self) -> None:
        with mrcfile.new(source := fresh("mrc"), a := items((4, 6, 8), "f4")) as mrc:
            header = mrc.header
            header.mapc, header.mapr, header.maps, header.mx, header.my, header.mz = 3, 1, 2, 6, 4, 8
            mrc.voxel_size, header.origin = (1, 2, 3), (10, 20, 30)
        for view, want, order, voxel, origin in (
            (".", a, (3, 1, 2), (1, 2, 3), (10, 20, 30)),
            ("slice/1:,:,::2", a[1:, :, ::2], (3, 1, 2), (1, 2, 6), (10, 22, 30)),
            ("transpose/z,y,x", a.transpose(2, 0, 1), (1, 2, 3), (1, 2, 3), (10, 20, 30)),
            ("transpose/x,y,z", a.transpose(1, 0, 2), (1, 2, 3), (3, 2, 1), (30, 20, 10)),
        ):
            with mrcfile.open(opened(source) / view / "data.mrc") as mrc:
                same(mrc.data, want)
                self.assertEqual((mrc.header.mapc, mrc.header.mapr, mrc.header.maps), order)
                assert_allclose(mrc.voxel_size.item() + mrc.header.origin.item(), voxel + origin, 1e-6)

    def test_nifti_reverses_the_axes(self) -> None:
        for dtype in [*INTEGERS, "f4", "f8", "c8", "c16"]:
            a = items((2, 3, 4), dtype)
            same(np.asarray(nibabel.load(from_npy(a) / "data.nii").dataobj), a.T)
        for length, kind in ((32767, nibabel.Nifti1Image), (32768, nibabel.Nifti2Image)):
            a = items((2, 1, length, 2), "u1")
            for sizes, units in (("z=3mm,y=0.8mm,x=0.5mm", ("mm", "sec")), ("z=3um,y=0.8um,x=0.5um", ("micron", "sec"))):
                image = nibabel.load(from_npy(a) / f"axes/t=2s,{sizes}/data.nii")
                self.assertEqual((type(image), image.header.get_xyzt_units()), (kind, units))
                assert_allclose(image.header.get_zooms(), (0.5, 0.8, 3, 2), 1e-6)
                same(np.asarray(image.dataobj), a.T)

    def test_nifti_keeps_sizes_that_have_no_unit(self) -> None:
        image = nibabel.Nifti1Image(items((2, 3, 4, 5), "i2"), None)
        image.header.set_zooms((2, 1, 3, 0.5))
        nibabel.save(image, source := fresh("nii"))
        header = nibabel.load(opened(source) / "data.nii").header
        self.assertEqual((header.get_zooms(), header.get_xyzt_units()), ((2, 1, 3, 0.5), ("unknown", "unknown")))

    def test_tiff_has_planes_or_colour(self) -> None:
        a = items((2, 5, 7, 3), "u1")
        for view, pages, photometric in (
            (from_npy(a), a, "RGB"),
            (from_npy(a[0]), a[:1], "RGB"),
            (from_npy(a) / "axes/t,z,y,x", a.reshape(10, 7, 3), "MINISBLACK"),
            (from_mrc(a[0].astype("u2")), a[0].astype("u2"), "MINISBLACK"),
            (from_npy(a) / "slice/...,:2", a[..., :2].reshape(10, 7, 2), "MINISBLACK"),
            (from_npy(a) / "slice/0,...,:2/axes/y,x,c", a[:1, ..., :2], "MINISBLACK"),
        ):
            with tifffile.TiffFile(view / "data.tif") as tif:
                same(np.stack([page.asarray() for page in tif.pages]), pages)
                self.assertEqual(tif.pages.first.photometric.name, photometric)

    def test_tiff_has_the_resolution_from_atoms_to_kilometres(self) -> None:
        for metres in (1e-11, 1.06e-10, 1e-6, 0.3, 25e3):
            with tifffile.TiffFile(from_npy(items((2, 2), "u1")) / f"axes/y={2 * metres}m,x={metres}m/data.tif") as tif:
                assert_allclose(0.01 / np.array(tif.pages.first.resolution), (metres, 2 * metres), 1e-8)

    def test_geotiff_keeps_its_place_through_views(self) -> None:
        bands = items((4, 12, 16), "i2")
        for crs, place, kind in (
            ("EPSG:32633", Affine(10, 0, 500_000, 0, -20, 4_000_000), "Area"),
            ("EPSG:4326", Affine(0.25, 0, -10, 0, -0.5, 60), "Point"),
        ):
            with rasterio.open(source := fresh("tif"), "w", "GTiff", 16, 12, 4, crs, place, "int16", -9999) as scene:
                scene.update_tags(AREA_OR_POINT=kind)
                scene.write(bands)
            for view, want, moved in (
                (".", bands, Affine.identity()),
                ("slice/2:,4::2", bands[:, 2:, 4::2], Affine(2, 0, 3.5, 0, 1, 2)),
                ("slice/::-1,:,1", bands[1:2, ::-1], Affine(1, 0, 0, 0, -1, 12)),
            ):
                with rasterio.open(opened(source) / view / "data.tif") as scene:
                    same(scene.read(), want)
                    self.assertEqual((scene.crs, scene.nodata), (rasterio.CRS.from_string(crs), -9999))
                    self.assertNotIn("alpha", [colour.name for colour in scene.colorinterp])
                    assert_allclose(scene.transform[:6], (place * moved)[:6], 1e-12)

    def test_geotiff_keeps_a_rotation_or_control_points_while_they_hold(self) -> None:
        corners = [GroundControlPoint(row, column, 5 + column, 9 - row, 0) for row, column in ((0, 0), (0, 6), (4, 1))]

        def place(path: Path) -> object:
            with rasterio.open(path) as scene:
                return scene.crs, scene.transform, [(p.row, p.col, p.x, p.y) for p in scene.gcps[0]], scene.gcps[1]

        nowhere = place(from_npy(items((4, 6), "u1")) / "data.tif")
        for placed in ({"transform": Affine(10, 2, 500_000, 2, -20, 4_000_000)}, {"gcps": corners}):
            with rasterio.open(source := fresh("tif"), "w", "GTiff", 6, 4, 2, "EPSG:32633", dtype="int16", **placed) as scene:
                scene.write(items((2, 4, 6), "i2"))
            for view in (".", "slice/:3,:,1", "as/float32/mean/c", "transpose/c,y,x"):
                self.assertEqual(place(opened(source) / view / "data.tif"), place(source), view)
            for view in ("slice/1:", "slice/:,::-1", "bin/2,2,1", "transpose/x,y,c", "data.h5.d/data/slice/1:"):
                self.assertEqual(place(opened(source) / view / "data.tif"), nowhere, view)

    def test_geotiff_has_the_scales_of_its_bands(self) -> None:
        bands = items((2, 4, 6), "i2")
        for scales, offsets in (((0.1, 0.1), (-3, -3)), ((0.1, 1), (0, 2))):
            with rasterio.open(
                source := fresh("tif"), "w", "GTiff", 6, 4, 2, "EPSG:32633", Affine.scale(10, -10), "int16", bands[0, 0, 0]
            ) as scene:
                scene.write(bands)
                scene.scales, scene.offsets = scales, offsets
            with rasterio.open(opened(source) / "slice/1:/data.tif") as scene:
                self.assertEqual((scene.scales, scene.offsets), (scales, offsets))
            if scales[0] != scales[1]:
                self.assertFalse((opened(source) / "scaled").exists() or (opened(source) / "slice/...,1/scaled").exists())
                continue
            with rasterio.open(source) as scene, rasterio.open(opened(source) / "scaled/data.tif") as scaled:
                same(scaled.read(), (scene.read(masked=True) * scales[0] + offsets[0]).filled(np.nan))
                self.assertEqual((scaled.scales, scaled.offsets), ((1, 1), (0, 0)))

    def test_hyperstacks_put_axes_in_order(self) -> None:
        a = items((2, 4, 5, 6, 3), "u2")
        for names, ome, ome_order, imagej_order in (
            ("t,c,z,y,x", "TCZYX", (0, 1, 2, 3, 4), (0, 2, 1, 3, 4)),
            ("z,t,y,x,c", "ZTYXS", (0, 1, 2, 3, 4), (1, 0, 4, 2, 3)),
            ("x,y,c,time,z", "CTZYX", (2, 3, 4, 1, 0), (3, 4, 2, 1, 0)),
        ):
            view = from_npy(a) / f"axes/{names}"
            for name, axes, order in (("data.ome.tif", ome, ome_order), ("data.ij.tif", "TZCYX", imagej_order)):
                with tifffile.TiffFile(view / name) as tif:
                    self.assertEqual(tif.series[0].axes, axes)
                    same(tif.asarray(), a.transpose(order))

    def test_hyperstacks_are_calibrated(self) -> None:
        view = from_npy(items((2, 3, 4, 5), "f4")) / "axes/t=20ms,z=2um,y=0.25um,x=0.1um"
        with tifffile.TiffFile(view / "data.ome.tif") as tif:
            pixels = tifffile.xml2dict(tif.ome_metadata)["OME"]["Image"]["Pixels"]
            assert_allclose(
                [pixels[f"PhysicalSize{letter}"] for letter in "ZYX"] + [pixels["TimeIncrement"]], (2, 0.25, 0.1, 0.02)
            )
        with tifffile.TiffFile(view / "data.ij.tif") as tif:
            said = tif.imagej_metadata
            self.assertEqual((said["unit"], said["spacing"], said["finterval"]), ("micron", 2, 0.02))
            assert_allclose(tif.pages.first.resolution, (10, 4))

    def test_a_unit_cannot_add_to_a_description(self) -> None:
        with tifffile.TiffFile(from_npy(items((2, 4, 5), "u1")) / r"axes/z,y=2Ω\nimages,x=2Ω\nimages/data.ij.tif") as tif:
            self.assertEqual((tif.imagej_metadata["unit"], tif.imagej_metadata["images"]), (r"\u03A9\u005Cnimages", 2))

    def test_stacks_past_4_gib(self) -> None:
        sparse = zarr.create_array(source := fresh("zarr"), shape=(1030, 2048, 2048), chunks=(1, 2048, 2048), dtype="u1")
        sparse[-1] = last = items((2048, 2048), "u1")
        for name in ("data.tif", "data.ome.tif"):
            with tifffile.TiffFile(opened(source) / name) as tif:
                same(tif.pages[1029].asarray(), last)
        with tifffile.TiffFile(path := opened(source) / "data.ij.tif") as tif:
            self.assertEqual((tif.is_bigtiff, tif.series[0].shape), (False, sparse.shape))
            same(np.fromfile(path, "u1", offset=tif.series[0].dataoffset + 1029 * last.size), last.ravel())

    def test_ome_zarr_halves_to_the_last_level(self) -> None:
        a = items((37, 1030, 3), "f8")
        location = ome_zarr.io.parse_url(from_npy(a) / "axes/y=1um,x=2um,c/data.ome.zarr")
        image = next(ome_zarr.reader.Reader(location)())
        self.assertEqual([level.shape for level in image.data], [(3, 37, 1030), (3, 18, 515), (3, 9, 257), (3, 4, 128)])
        for n, level in enumerate(image.data):
            side, (_, height, width) = 2**n, level.shape
            blocks = a[: height * side, : width * side].reshape(height, side, width, side, 3)
            assert_allclose(level.compute(), blocks.mean((1, 3)).transpose(2, 0, 1))
            scale, translation = image.metadata["coordinateTransformations"][n]
            assert_allclose(scale["scale"] + translation["translation"], (1, side, 2 * side, 0, (side - 1) / 2, side - 1))


class Sound(unittest.TestCase):
    def test_wav_holds_each_encoding(self) -> None:
        for subtype, dtype in {
            "PCM_U8": "int16",
            "PCM_16": "int16",
            "PCM_32": "int32",
            "FLOAT": "float32",
            "DOUBLE": "float64",
        }.items():
            soundfile.write(source := fresh("wav"), items((101, 3), "f8") / 128, 44_100, subtype)
            want, _ = soundfile.read(source, dtype=dtype)
            for view, part, rate in ((".", want, 44_100), ("slice/::2,1", want[::2, 1], 22_050)):
                got, said = soundfile.read(opened(source) / view / "data.wav", dtype=dtype)
                same(got, part)
                self.assertEqual(said, rate)
            for view in ("slice/::8", "slice/5", "transpose/1,0"):
                self.assertFalse((opened(source) / view / "data.wav").exists())

    def test_wav_past_4_gib(self) -> None:
        info = soundfile.info(from_zarr(shape=(2**30 + 5, 2), chunks=(2**16, 2), dtype="i2") / "axes/t=62.5us,c/data.wav")
        self.assertEqual((info.format, info.frames, info.channels, info.samplerate), ("RF64", 2**30 + 5, 2, 16_000))


class Containers(unittest.TestCase):
    def test_hdf5_holds_every_type_and_shape(self) -> None:
        nested = np.dtype([("on", "?"), ("at", "f4", (2, 3)), ("part", PACKED), ("text", "S300")], align=True)
        for dtype in [*NUMBERS, "bool", "g", "S4", "U3", "V8", "M8[ms]", "m8[10s]", PACKED, nested]:
            a = items((3, 4), dtype)
            with h5py.File(from_npy(a) / "data.h5") as file:
                same(file["data"][...], a)
        for shape in ((), (0,), (3, 0, 2), (1,) * 32):
            with h5py.File(from_npy(items(shape, "i4")) / "data.h5") as file:
                same(file["data"][...], items(shape, "i4"))

    def test_hdf5_holds_attributes_and_axes(self) -> None:
        kept = {"größe": "ß", "empty": "", "long": "x" * 70_000, "on": True, "big": 2**64 - 1, "below": -3, "dose": 0.25}
        kept |= {"grid": [[1, 2.5], [3, 4]], "none": [], "words": [f"word {i}" for i in range(500)]}
        as_json = {
            "ragged": ([[1], [2, 3]], "[[1],[2,3]]"),
            "map": ({"a": 1}, '{"a":1}'),
            "many": ([7] * 9000, f"[{'7,' * 8999}7]"),
        }
        attrs = kept | {name: given for name, (given, _) in as_json.items()} | {"null": None}
        view = from_zarr(data=items((2, 3, 4), "u1"), attributes=attrs) / "axes/z=2um,y=1um,x=0.5um"
        with h5py.File(view / "data.h5") as file:
            data = file["data"]
            for name, want in (kept | {name: text for name, (_, text) in as_json.items()}).items():
                self.assertEqual(np.asarray(data.attrs[name]).tolist(), want)
            self.assertIsInstance(data.attrs["null"], h5py.Empty)
            self.assertEqual([axis.label for axis in data.dims], ["z", "y", "x"])
            assert_allclose(data.attrs["element_size_um"], (2, 1, 0.5))

    def test_hdf5_finds_the_voxel_among_channels(self) -> None:
        for names in ("z=3um,c,y=1um,x=0.5um", "z=3um,y=1um,x=0.5um,c", "c,a=3um,b=1um,d=0.5um"):
            with h5py.File(from_npy(items((2, 3, 4, 5), "u1")) / f"axes/{names}/data.h5") as file:
                assert_allclose(file["data"].attrs["element_size_um"], (3, 1, 0.5))

    def test_zarr_holds_every_type_and_shape(self) -> None:
        for dtype in [*NUMBERS, "bool", "S4", "U3", "V8", "M8[ms]", "m8[10s]", PACKED]:
            a = items((3, 4), dtype)
            same(zarr.open_array(from_npy(a) / "data.zarr", mode="r")[...], a)
        for shape in ((), (0,), (3, 0, 2), (7,)):
            same(zarr.open_array(from_npy(items(shape, "i4")) / "data.zarr", mode="r")[...], items(shape, "i4"))

    def test_zarr_pads_chunks_at_every_edge(self) -> None:
        a = items((5, 7, 9), "i2")
        for chunks in ((2, 7, 9), (5, 3, 9), (5, 7, 4), (2, 3, 4), (8, 8, 16), (1, 4, 9)):
            got = zarr.open_array(from_zarr(data=a, chunks=chunks) / "data.zarr", mode="r")
            self.assertEqual((got.chunks, got.nchunks_initialized), (chunks, got.nchunks))
            same(got[...], a)

    def test_groups_keep_their_hierarchy_and_end_at_cycles(self) -> None:
        arrays = {
            "a/frames": items((2, 3), "u2"),
            "a/b/mean": items((3,), "f8"),
            "count": items((), "u1"),
            "a/none": items((0,), "f4"),
        }
        with h5py.File(source := fresh("h5"), "w") as file:
            for name, a in arrays.items():
                file[name] = a
            file["a/b/up"], file["a/root"], file["note"] = file["a"], h5py.SoftLink("/"), "a Value"
            file.create_group("empty")
            file.attrs["title"], file["a"].attrs["one"] = "scan", [5]
        with h5py.File(opened(source) / "data.h5") as as_hdf5:
            for root in (as_hdf5, zarr.open_group(opened(source) / "data.zarr", mode="r")):
                self.assertEqual(
                    [sorted(g) for g in (root, root["a"], root["a/b"])],
                    [["a", "count", "empty"], ["b", "frames", "none"], ["mean"]],
                )
                self.assertEqual((root.attrs["title"], list(root["a"].attrs["one"])), ("scan", [5]))
                for name, a in arrays.items():
                    same(root[name][...], a)
        with safetensors.safe_open(opened(source) / "data.safetensors", "numpy") as got:
            self.assertEqual((got.metadata(), len(got.keys())), ({"title": "scan"}, len(arrays)))
            for name, a in arrays.items():
                same(got.get_tensor(name.replace("/", ".")), a)

    def test_safetensors_keeps_narrow_floats_bit_for_bit(self) -> None:
        every = np.arange(2**16, dtype="u2")
        safetensors.numpy.save_file({'w"\n': every.view(ml_dtypes.bfloat16)}, source := fresh("safetensors"))
        got = safetensors.numpy.load_file(opened(source) / "data.safetensors")['w"\n']
        self.assertEqual(got.dtype, ml_dtypes.bfloat16)
        same(got.view("u2"), every)

    def test_xarray_opens_netcdf_as_zarr(self) -> None:
        for kind in ("NETCDF4", "NETCDF4_CLASSIC", "NETCDF3_64BIT_OFFSET"):
            with netCDF4.Dataset(source := fresh("nc"), "w", format=kind) as nc:
                nc.setncatts({"title": "", "version": 3, "box": [1.5, 2.5]})
                nc.createDimension("time", None), nc.createDimension("station", 3)
                nc.createVariable("time", "i4", ("time",))[:] = range(4)
                nc["time"].units = "days since 2020-01-01"
                nc.createVariable("rain", "f4", ("time", "station"), fill_value=-1)[2:] = items((2, 3), "f4")
                nc.createVariable("heat", "i2", ("time", "station"), fill_value=-1).scale_factor = 0.5
                nc["heat"][1:] = items((3, 3), "f8")
                nc.createVariable("height", "f8").accuracy = 0.5
                nc["height"][...] = 2
            got = xarray.open_zarr(opened(source) / "data.zarr", chunks=None, consolidated=False)
            xarray.testing.assert_identical(got.load(), xarray.load_dataset(source, engine="netcdf4"))

    def test_the_fill_value_of_xarrays_zarr_3_is_a_number_elsewhere(self) -> None:
        want = xarray.Dataset({"rain": ("x", np.array([1, np.nan], "f4"))})
        want.to_zarr(source := fresh("zarr"), zarr_format=3, encoding={"rain": {"_FillValue": -9999.0}})
        assert_array_equal(xarray.load_dataset(opened(source) / "data.h5", engine="netcdf4").rain, want.rain)
        assert_array_equal(xarray.open_zarr(opened(source) / "data.zarr", consolidated=False).rain, want.rain)
        self.assertEqual(zarr.open_array(opened(source) / "rain/as/int16/data.zarr", mode="r").attrs["_FillValue"], -9999)

    def test_a_netcdf_scalar_alone_has_xarrays_fill_value(self) -> None:
        dataset = xarray.Dataset({"height": 2.0})
        dataset.to_netcdf(source := fresh("nc"))
        dataset.to_zarr(own := fresh("zarr"), zarr_format=3)
        got = zarr.open_array(opened(source) / "height/data.zarr", mode="r")
        self.assertEqual(got.attrs["_FillValue"], zarr.open_array(own / "height").attrs["_FillValue"])

    def assert_xarray_reads_alike(self, source: Path, group: str | None = None) -> None:
        got = xarray.open_zarr(opened(source) / "data.zarr", group=group, chunks=None, consolidated=False)
        want = xarray.load_dataset(source, group=group, engine="netcdf4" if source.suffix == ".nc" else "zarr")
        xarray.testing.assert_identical(got.load(), want)

    def test_xarray_finds_the_dimensions_of_a_coordinate_of_characters(self) -> None:
        xarray.Dataset({"rain": ("at", [1.0, 2])}, {"at": ["a", "bb"]}).to_netcdf(source := fresh("nc"), format="NETCDF4_CLASSIC")
        self.assert_xarray_reads_alike(source)

    def test_xarray_finds_a_variable_with_the_name_of_a_dimension(self) -> None:
        with netCDF4.Dataset(source := fresh("nc"), "w") as nc:
            nc.createDimension("y", 2), nc.createDimension("x", 3)
            nc.createVariable("x", "f4", ("y", "x"))[:] = items((2, 3), "f4")
        self.assert_xarray_reads_alike(source)

    def test_xarray_finds_strings(self) -> None:
        words = np.array([["a", ""], ["größe", "b" * 300]], object)
        want = xarray.Dataset({"note": (("at", "x"), words), "by": np.array("me", object)}, {"at": words[1]})
        want.to_netcdf(source := fresh("nc"))
        self.assert_xarray_reads_alike(source)
        for version in (2, 3):
            want.to_zarr(source := fresh("zarr"), zarr_format=version)
            self.assert_xarray_reads_alike(source)

    def test_xarray_finds_short_variables_filled(self) -> None:
        with netCDF4.Dataset(source := fresh("nc"), "w") as nc:
            nc.createDimension("time", None), nc.createDimension("x", 2)
            nc.createVariable("time", "i4", ("time",))[:2] = 1, 2
            nc.createVariable("rain", "f4", ("time", "x"), fill_value=-1)[0] = 5, 6
            nc.createVariable("wind", ">i2", ("time",), endian="big")[0] = 7
            nc.createVariable("never", "f8", ("time", "x"))
            nc.createVariable("note", str, ("time",))[0] = "dry"
            nc.createGroup("below").createVariable("heat", "u1", ("time",))[:5] = range(5)
        self.assert_xarray_reads_alike(source)
        self.assert_xarray_reads_alike(source, "below")

    def test_xarray_keeps_the_gaps_of_its_zarr_2(self) -> None:
        want = xarray.Dataset({"heat": ("x", [1.5, np.nan, 2]), "rain": ("x", [np.nan, 0, 1])})
        want.to_zarr(
            source := fresh("zarr"), zarr_format=2, encoding={"heat": {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}}
        )
        xarray.testing.assert_identical(
            xarray.open_zarr(opened(source) / "data.zarr", chunks=None, consolidated=False).load(), want
        )


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:], warnings="ignore", buffer=True)
