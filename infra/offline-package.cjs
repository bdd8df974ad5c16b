// A Serverless Framework plugin. The framework asks the deployed stack whether it has a layer already, to save the
// upload. `deploy` still does; `package` must need no AWS account, and give a result that depends on none.
module.exports = class OfflinePackage {
  constructor(serverless) {
    this.hooks = {
      initialize() {
        if (serverless.processedInput.commands[0] !== 'package') return;
        const layers = serverless.pluginManager.plugins.find((plugin) => plugin.compareWithLastLayer);
        if (layers) layers.compareWithLastLayer = async () => undefined;
      },
    };
  }
};
