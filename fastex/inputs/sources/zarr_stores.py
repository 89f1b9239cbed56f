"""Zarr arrays in folders. Zarr fills in for a chunk that it cannot find, even if the whole store is gone."""

import os
from typing import Any

from fastex.errors import FastexError


class ZarrStack:
    """An array that checks after each read that its store is still there."""

    def __init__(self, array: Any, folder: str) -> None:
        self.array, self.folder = array, folder
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim

    def __getitem__(self, index: Any) -> Any:
        values = self.array[index]
        self.check_unchanged()
        return values

    def check_unchanged(self) -> None:
        _require(self.folder)


def _require(folder: str) -> None:
    if not any(os.path.exists(os.path.join(folder, name)) for name in ("zarr.json", ".zarray")):
        raise FastexError(f"cannot find the zarr array {folder}: every process must reach it by that path")


def anchored(stack: Any) -> Any:
    """Return a zarr array, or a Dask array made from some, as it reads rightly from any folder."""
    if inputs := graph_inputs(stack):
        return _with_inputs(stack, {key: anchored(value) for key, value in inputs.items()})
    array = stack
    while type(array).__module__.startswith("xarray.") and hasattr(array, "array"):
        array = array.array  # xarray's lazy wrappers
    array = array.get_array() if type(array).__name__ == "ZarrArrayWrapper" else array
    if not type(array).__module__.startswith("zarr.") or (root := _local_root(array.store)) is None:
        return stack
    folder = os.path.abspath(os.path.join(root, array.path))
    _require(folder)
    if array is stack and not os.path.isabs(root):
        import zarr

        stack = zarr.open_array(os.path.abspath(root), path=array.path, mode="r")
    return ZarrStack(stack, folder)


def _local_root(store: Any) -> str | None:
    if type(store).__name__ == "LocalStore":
        return os.fspath(store.root)
    is_local = type(store).__name__ == "DirectoryStore" or "local" in getattr(
        getattr(store, "fs", None), "protocol", ()
    )
    return store.path if is_local else None


def graph_inputs(stack: Any) -> dict[str, Any]:
    """The arrays from which a Dask array reads, each of which has a layer of the graph to itself."""
    layers = getattr(stack.__dask_graph__(), "layers", {}) if hasattr(stack, "__dask_graph__") else {}
    return {key: layer[key] for key, layer in layers.items() if key.startswith("original-") and key in layer}


def _with_inputs(stack: Any, inputs: dict[str, Any]) -> Any:
    if not any(isinstance(value, ZarrStack) for value in inputs.values()):
        return stack
    from dask.highlevelgraph import HighLevelGraph

    graph = stack.__dask_graph__()
    layers = {**graph.layers, **{key: {key: value} for key, value in inputs.items()}}
    if hasattr(stack, "dims"):  # a DataArray
        return stack.copy(deep=False, data=_with_inputs(stack.data, inputs))
    rebuild, arguments = stack.__dask_postpersist__()
    return rebuild(HighLevelGraph(layers, graph.dependencies), *arguments)
