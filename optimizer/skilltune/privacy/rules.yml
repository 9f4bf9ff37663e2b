# Kingfisher's own rules know each provider's exact format. These find a key of any other format by its prefix or by
# the name that it is given. The first group is the key.
rules:
  - name: Key with a well-known prefix
    id: skilltune.prefixed
    pattern: '\b((?:sk-|gsk_|xai-|hf_|gh[pousr]_|github_pat_|AIza)[A-Za-z0-9_-]{20,})'
    pattern_requirements:
      min_digits: 2
    min_entropy: 3.5
    confidence: medium

  - name: AWS access key without its secret
    id: skilltune.aws
    pattern: '\b((?:AKIA|ASIA)[A-Z0-9]{16})\b'
    min_entropy: 3.0
    confidence: medium

  - name: Key that is named as one
    id: skilltune.named
    pattern: |
      (?xi)
      (?:(?:api|access|secret|private|auth|license|signing)[\x20_-]?key|secret|token)
      \\?["'`]?\]?(?:\x20*:\x20*str)?(?:\x20*[:=]|\x20is)\x20*b?\\?["'`]?
      ([a-z0-9][a-z0-9_+/-]{19,}={0,2})
      (?:[^a-z0-9_+/=(-]|$)
    pattern_requirements:
      min_digits: 2
    min_entropy: 3.3
    confidence: medium

  - name: Key after its name in a sentence, an option or a URL
    id: skilltune.mentioned
    pattern: |
      (?x)
      (?:\b(?i:(?:api|access|secret|license)[\x20_-]?key|token|secret)\x20["'`]?|[?&]key=)
      ([A-Za-z0-9]{24,})
      (?:[^A-Za-z0-9_+/=(-]|$)
    pattern_requirements:
      min_digits: 2
    min_entropy: 3.3
    confidence: medium

  - name: Key with punctuation, such as Django's
    id: skilltune.punctuated
    pattern: '(?i)secret_?key\x20*[:=]\x20*["'']([^\s"''{}]{32,})["'']'
    pattern_requirements:
      min_digits: 2
    min_entropy: 4.0
    confidence: medium

  - name: Key in an Authorization header
    id: skilltune.bearer
    pattern: '\b(?:Bearer|Authorization["'']?: ["'']?(?:Basic|Token)) ([A-Za-z0-9_+/.-]{20,}={0,2})'
    pattern_requirements:
      min_digits: 2
    min_entropy: 3.3
    confidence: medium

  - name: Password in quotes
    id: skilltune.password
    pattern: |
      (?xi)
      (?:password|passwd|passphrase)
      \\?["']?\]?\x20*[:=]\x20*\\?["']
      ([^\s"'\\]{10,})
      \\?["']
    pattern_requirements:
      min_digits: 1
      min_lowercase: 1
    min_entropy: 3.0
    confidence: medium

  - name: Password without quotes, as in a shell, a .env file, YAML or a sentence
    id: skilltune.bare-password
    pattern: |
      (?x)
      (?i:password|passwd|passphrase)(?:=|:\x20|\x20is\x20|\x20)
      ([A-Za-z0-9][A-Za-z0-9!@\#%^*+]{11,})
      (?:\s|$)
    pattern_requirements:
      min_digits: 1
      min_lowercase: 1
      min_uppercase: 1
    min_entropy: 3.2
    confidence: medium
