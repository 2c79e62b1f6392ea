from pycompute._ops.color.channels import channel_combine, channel_extract
from pycompute._ops.color.conversion import ColorStandard, color_convert
from pycompute._ops.color.formats import ColorFormat

__all__ = ["ColorFormat", "ColorStandard", "channel_combine", "channel_extract", "color_convert"]
