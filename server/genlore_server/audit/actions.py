"""The audit action of each RPC."""

from genlore_kb.admin.audit_log import Action

_METHODS_BY_ACTION: dict[Action, str] = {
    "read": """
        ApplyRules Assign CheckSpec DiffRuns DraftSpec EvaluateMoves Explain GetProvenance GetRoster
        GetRuleHistory GetRun GetRunInputs GetSpecSchema ListAuditRecords ListCollections ListGroupings
        ListRules ListRuns ListVersions PreviewTables Replay StreamAssignments StreamPredictions
        VerifyDatabase WatchRun""",
    "export": "Backup ExportRun StreamRuleExport StreamRunExport",
    "change": """
        AddRules ApproveRule CancelRun Describe ImportGrouping MineRules Optimize PublishGrouping
        RecheckRules RejectRule Reoptimize Repair RunExperiment Score StartRun UploadDataset""",
    "delete": "DeleteCollection DeleteRule DeleteRun Prune",
    "erase": "EraseItem",
}
ACTIONS_BY_METHOD = {
    method: action for action, methods in _METHODS_BY_ACTION.items() for method in methods.split()
}
WRITE_ACTIONS = ("change", "delete", "erase")
"""A call with one of these actions is acknowledged only after its record has been committed."""
