"""Activations, losses and the other functions that layers are made of."""

import sys as _sys

from umiak._composed.diagonals import diag_embed as diag_embed
from umiak._composed.products import pdist as pdist
from umiak._core.functional import *
from umiak.nn._functions import flash_attention as flash_attention
from umiak.nn._functions.activation import *
from umiak.nn._functions.experts import *
from umiak.nn._functions.flash_attention import (
    flash_attention_v3_varlen as flash_attention_v3_varlen,
)
from umiak.nn._functions.flash_attention import flash_attn_qkvpacked as flash_attn_qkvpacked
from umiak.nn._functions.flash_attention import (
    flash_attn_varlen_qkvpacked as flash_attn_varlen_qkvpacked,
)
from umiak.nn._functions.flash_attention import flashmask_attention as flashmask_attention
from umiak.nn._functions.flash_attention import sdp_kernel as sdp_kernel
from umiak.nn._functions.losses import *
from umiak.nn._functions.many_classes import *
from umiak.nn._functions.margin_losses import *
from umiak.nn._functions.masked_attention import *
from umiak.nn._functions.pooling import *
from umiak.nn._functions.products import *
from umiak.nn._functions.sequence import *

# For the paths below this one. `_paths.serve` would slow the lookup of every function here.
__path__: list[str] = []
# They are its attributes before they are imported, too.
activation = common = conv = distance = extension = loss = norm = pooling = _sys.modules[__name__]
