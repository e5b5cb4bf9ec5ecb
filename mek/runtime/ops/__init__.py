"""The operations that a model folder may list. Each does a Keras layer's work without Keras."""

from mek.runtime.ops.base import Operation, RunInKeras
from mek.runtime.ops.biattention import FourPools, Maxout, SelfAttention
from mek.runtime.ops.blend import Blend
from mek.runtime.ops.characters import CharacterCNN, CharacterSkip
from mek.runtime.ops.convolution import Convolution
from mek.runtime.ops.crf import ChainScores, Emissions
from mek.runtime.ops.feedforward import FeedForward
from mek.runtime.ops.linear import Linear
from mek.runtime.ops.lstm import LSTM
from mek.runtime.ops.mix import Mix
from mek.runtime.ops.pooling import Pooling
from mek.runtime.ops.tables import GatedTables, ProjectedTables
from mek.runtime.ops.token_features import FeatureEmbedding

# A layer becomes each operation that takes it, in this order. The front end's come first, in the
# order in which `mek.models.FrontEnd` joins their outputs.
OPERATIONS: list[type[Operation]] = [
    ProjectedTables,
    GatedTables,
    CharacterCNN,
    CharacterSkip,
    FeatureEmbedding,
    Mix,
    LSTM,
    Convolution,
    FeedForward,
    Pooling,
    SelfAttention,
    FourPools,
    Maxout,
    Linear,
    Blend,
    Emissions,
    ChainScores,
    RunInKeras,
]
