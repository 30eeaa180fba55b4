"""The HU histogram and the apex-to-base profile, as Slicer charts."""

from EmphysemaSVMLib.reports.profiles import PLOTS, SIDE_COLOURS
from EmphysemaSVMLib.scene.nodes import Node, output
from EmphysemaSVMLib.scene.outputs import Outputs, fill_table


def fill_chart(outputs: Outputs, name: str) -> Node:
    """The chart node of one of `PLOTS`."""
    plot, volume = PLOTS[name], outputs.volumeNode
    x, curves = plot.curves(outputs.detection)
    table = output(volume, f"{plot.title} data", "vtkMRMLTableNode")
    fill_table(table, [plot.x_title, *curves], list(zip(x, *curves.values(), strict=True)))
    chart = output(volume, plot.title, "vtkMRMLPlotChartNode")
    chart.SetTitle(plot.title)
    chart.SetXAxisTitle(plot.x_title)
    chart.SetYAxisTitle(plot.y_title)
    chart.RemoveAllPlotSeriesNodeIDs()
    for side in curves:
        series = output(volume, f"{side.capitalize()} lung ({name})", "vtkMRMLPlotSeriesNode")
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetXColumnName(plot.x_title)
        series.SetYColumnName(side)
        series.SetPlotType(series.PlotTypeScatter)
        series.SetMarkerStyle(series.MarkerStyleNone if len(x) > 1 else series.MarkerStyleCircle)
        series.SetColor(*(channel / 255 for channel in SIDE_COLOURS[side]))
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
    return chart
