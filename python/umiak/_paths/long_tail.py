"""The functions of `paddle` and members of `Tensor` that are Python, and load on first use.

Each table lists names by the module that defines them. Other public modules simply import theirs.
"""

# Both `paddle.f` and `Tensor.f`.
METHODS = {
    "_composed.aliases": """
        argwhere bitwise_invert bitwise_invert_ clamp div div_ eq ge greater gt le less less_ lt mul
        ne negative ravel reverse sgn sub sub_ swapdims take_along_dim true_divide view_as_complex
        view_as_real
    """,
    "_composed.diagonals": "block_diag diag_embed diagflat",
    "_composed.elementwise": """
        deg2rad hypot hypot_ increment isneginf isposinf isreal lcm lcm_ logaddexp multigammaln
        multigammaln_ nan_to_num nan_to_num_ polar rad2deg signbit sinc sinc_ stanh
    """,
    "_composed.histograms": "histogram histogram_bin_edges histogramdd",
    "_composed.indexing": """
        combinations masked_scatter masked_scatter_ multiplex scatter_add scatter_add_
        scatter_reduce select_scatter shard_index slice_scatter take
    """,
    "_composed.matrices": "matrix_transpose",
    "_composed.products": "addmm_ baddbmm_ inner tensordot vander",
    "_composed.quantiles": "median mode nanmedian nanquantile quantile",
    "_composed.random": "bernoulli_ cauchy_ geometric_ log_normal_",
    "_composed.searching": "bucketize isin msort unique_consecutive",
    "_composed.shapes": """
        atleast_1d atleast_2d atleast_3d broadcast_shapes dsplit hsplit is_empty narrow rank rot90
        tensor_split unflatten view_as vsplit
    """,
    "_composed.summaries": "diff nanmean nansum reduce_as renorm renorm_",
    "_composed.twins": """
        cast_ copysign_ cumprod_ cumsum_ frac_ gammainc_ gammaincc_ gcd_ i0_ ldexp_ logit_ t_
        transpose_ tril_ triu_ where_
    """,
}
# Only `paddle.f`.
FUNCTIONS = {
    "_composed.aliases": "cat concatenate manual_seed row_stack",
    "_composed.construction": """
        BFloat16Tensor BoolTensor ByteTensor CharTensor DoubleTensor FloatTensor HalfTensor
        IntTensor LongTensor ShortTensor as_tensor asarray from_numpy
    """,
    "_composed.creation": "logspace range",
    "_composed.elementwise": "positive",
    "_composed.indexing": "cartesian_prod",
    "_composed.products": "ger pdist vecdot",
    "_composed.random": "log_normal rand_like randn_like",
    "_composed.searching": "searchsorted",
    "_composed.shapes": "column_stack crop dstack",
    "_composed.windows": "bartlett_window blackman_window hamming_window hann_window kaiser_window",
}
# Only `Tensor.f`, which may be a property.
MEMBERS = {
    "_composed.aliases": "clamp_ mul_ repeat",
    "_composed.attributes": """
        apply apply_ device get_device get_strides grad_ is_cuda is_same_shape itemsize layout
        num_shard placements process_mesh reconstruct_from_ requires_grad requires_grad_ resize_
        set_ stride _is_shared_buffer_with
    """,
    "_composed.casts": """
        bfloat16 bool byte cdouble cfloat char complex64 complex128 double float float16 float32
        float64 half int int8 int16 int32 int64 long short type_as uint8
    """,
    "_composed.covariance": "corrcoef cov",
    "_composed.creation": "new_empty new_full new_ones new_zeros",
    "_composed.diagonals": "fill_diagonal_tensor fill_diagonal_tensor_",
    "_composed.matrices": "cholesky_inverse cond householder_product ormqr pca_lowrank svd_lowrank",
    "_composed.random": "exponential_ random_ top_p_sampling",
    "_composed.shapes": "split_with_sizes",
    "_composed.short_time": "istft",
    "_composed.twins": "fill_diagonal_",
    "_core.ops": "add_n broadcast_shape broadcast_tensors concat is_tensor scatter_nd stack",
    "_parameters.parameter": "create_parameter",
    "base._variable": "block create_tensor type",
    "sparse._members": """
        coalesce cols crows dense_dim indices is_coalesced is_sparse is_sparse_coo is_sparse_csr nnz
        sparse_dim to_sparse_coo to_sparse_csr values
    """,
}


def _homes(*tables: dict[str, str]) -> dict[str, str]:
    return {name: home for table in tables for home in table for name in table[home].split()}


def functions() -> dict[str, str]:
    """Returns the module of each function of `paddle`."""
    return _homes(METHODS, FUNCTIONS)


def members() -> dict[str, str]:
    """Returns the module of each member of `Tensor`."""
    return _homes(METHODS, MEMBERS)


class _Unloaded:
    """Stands in a class until its first use, and then puts the member there."""

    __slots__ = ("home", "name", "owner")

    def __init__(self, owner: type, name: str, home: str) -> None:
        self.owner, self.name, self.home = owner, name, home

    def load(self) -> object:
        from importlib import import_module

        member = getattr(import_module(f"umiak.{self.home}"), self.name)
        setattr(self.owner, self.name, member)
        return member

    def __get__(self, instance: object, kind: type | None = None) -> object:
        return self.load().__get__(instance, kind)  # type: ignore[attr-defined]

    def __set__(self, instance: object, value: object) -> None:
        self.load()
        object.__setattr__(instance, self.name, value)


def add_members(tensor_class: type) -> None:
    """Gives `Tensor` its members from the tables."""
    for name, home in members().items():
        setattr(tensor_class, name, _Unloaded(tensor_class, name, home))
