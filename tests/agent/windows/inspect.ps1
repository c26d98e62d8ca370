# Lists the commands that a script calls and does not define, and its syntax from after 5.1.
$tokens = $errors = $null
$tree = [Management.Automation.Language.Parser]::ParseFile($args[0], [ref]$tokens, [ref]$errors)
$nodes = $tree.FindAll({ $true }, $true)
$defined = $nodes.Where({ $_ -is [Management.Automation.Language.FunctionDefinitionAst] }).Name
$calls = $nodes.Where({ $_ -is [Management.Automation.Language.CommandAst] })
$operators = 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket', 'AndAnd', 'OrOr', 'Clean'
ConvertTo-Json @{
  commands = @($calls.ForEach({ $_.GetCommandName() }) | Where-Object { $_ -and $_ -notin $defined })
  newer = @($errors.Message; $tokens.Where({ "$($_.Kind)" -in $operators }).Text) -ne $null
}
