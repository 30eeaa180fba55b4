"""qMRMLTableView, which shows a table node."""

from PyQt5 import QtCore, QtGui, QtWidgets


class qMRMLTableView(QtWidgets.QTableView):
    CALLABLE = ("setMRMLScene", "mrmlTableNode", "setMRMLTableNode")

    def __init__(self, parent=None):
        super().__init__(parent)
        self._node = None
        self.setModel(QtGui.QStandardItemModel(self))

    def setMRMLScene(self, scene):
        pass

    def mrmlTableNode(self):
        return self._node

    def setMRMLTableNode(self, node):
        self._node, model = node, self.model()
        model.clear()
        for column in range(node.GetNumberOfColumns() if node else 0):
            texts = [node.GetCellText(row, column) for row in range(node.GetNumberOfRows())]
            model.appendColumn([QtGui.QStandardItem(text) for text in texts])
            model.setHeaderData(column, QtCore.Qt.Horizontal, node.GetColumnName(column))
        self.resizeColumnsToContents()
